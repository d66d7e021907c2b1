#pragma once

#include <cstdint>

#include "tercel/dtype.h"

namespace tercel::onnx {

/// The type for a value of `TensorProto.DataType`. Throws `unsupported`, naming the type, if Tercel
/// lacks it.
DType dtype_from_code(int64_t code);

}  // namespace tercel::onnx
