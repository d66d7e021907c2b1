#include "formats/onnx/operators/families.h"

namespace tercel::onnx {

Family text_operators() { return {}; }

}  // namespace tercel::onnx
