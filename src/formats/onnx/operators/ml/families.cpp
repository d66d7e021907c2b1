#include "formats/onnx/operators/ml/families.h"

namespace tercel::onnx {

std::vector<TitledFamily> ml_families() {
  return {
      {"Encoding", encoding_operators()},
      {"Linear models", linear_model_operators()},
      {"Maps", map_operators()},
      {"Preprocessing", preprocessing_operators()},
      {"Support vector machines", support_vector_operators()},
      {"Trees", tree_operators()},
  };
}

}  // namespace tercel::onnx
