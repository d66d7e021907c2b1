#pragma once

// The domain com.microsoft.

#include "formats/onnx/operators/families.h"

namespace tercel::onnx {

Family qlinear_operators();

}  // namespace tercel::onnx
