#include "formats/onnx/operators/families.h"

namespace tercel::onnx {

Family control_operators() { return {}; }

}  // namespace tercel::onnx
