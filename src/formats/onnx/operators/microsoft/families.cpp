#include "formats/onnx/operators/microsoft/families.h"

namespace tercel::onnx {

std::vector<TitledFamily> microsoft_families() {
  return {
      {"Activations", fused_activation_operators()},
      {"Attention", fused_attention_operators()},
      {"Attention with rotary positions", group_query_operators()},
      {"Layers", fused_layer_operators()},
      {"Normalization", fused_normalization_operators()},
      {"Quantization", qlinear_operators()},
      {"Quantization in blocks", block_quantized_operators()},
      {"Text", tokenizer_operators()},
  };
}

}  // namespace tercel::onnx
