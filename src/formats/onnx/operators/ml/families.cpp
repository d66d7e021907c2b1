#include "formats/onnx/operators/families.h"

namespace tercel::onnx {

std::vector<TitledFamily> ml_families() { return {}; }

}  // namespace tercel::onnx
