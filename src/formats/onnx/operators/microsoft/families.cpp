#include "formats/onnx/operators/microsoft/families.h"

namespace tercel::onnx {

std::vector<TitledFamily> microsoft_families() {
  return {
      {"Quantization", qlinear_operators()},
  };
}

}  // namespace tercel::onnx
