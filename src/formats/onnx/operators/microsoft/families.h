#pragma once

// The domain com.microsoft.

#include "formats/onnx/operators/families.h"

namespace tercel::onnx {

Family block_quantized_operators();
Family fused_activation_operators();
Family fused_attention_operators();
Family fused_layer_operators();
Family fused_normalization_operators();
Family group_query_operators();
Family qlinear_operators();
Family tokenizer_operators();

/// What ONNX Runtime has put in the standard's domain.
Family unofficial_operators();

}  // namespace tercel::onnx
