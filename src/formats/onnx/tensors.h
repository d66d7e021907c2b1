#pragma once

#include "formats/onnx/message.h"
#include "formats/source.h"
#include "tercel/model.h"

namespace tercel::onnx {

/// A `TensorProto`, as a constant.
Tensor read_tensor(const Message& tensor, Source& source);

/// A `ValueInfoProto`.
ValueInfo read_declaration(const Message& value_info);

}  // namespace tercel::onnx
