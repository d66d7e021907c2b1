#include "formats/onnx/operators/families.h"

namespace tercel::onnx {

Family sequence_operators() { return {}; }

}  // namespace tercel::onnx
