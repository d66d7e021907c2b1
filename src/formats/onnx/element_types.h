#pragma once

#include <cstdint>
#include <string_view>

#include "tercel/dtype.h"

namespace tercel::onnx {

/// The type for a value of `TensorProto.DataType`. Throws `unsupported`, naming the type, if Tercel
/// lacks it.
DType dtype_from_code(int64_t code);

/// The same for the name of one of the first types, such as "FLOAT".
DType dtype_from_name(std::string_view name);

}  // namespace tercel::onnx
