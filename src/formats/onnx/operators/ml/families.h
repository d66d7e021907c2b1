#pragma once

#include "formats/onnx/operators/families.h"

namespace tercel::onnx {

Family encoding_operators();
Family linear_model_operators();
Family map_operators();
Family preprocessing_operators();
Family support_vector_operators();
Family tree_operators();

}  // namespace tercel::onnx
