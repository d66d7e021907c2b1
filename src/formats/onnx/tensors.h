#pragma once

#include "formats/message.h"
#include "formats/source.h"

namespace tercel::onnx {

/// A `TensorProto`, as a constant.
Tensor read_tensor(const Message& tensor, Source& source);

}  // namespace tercel::onnx
