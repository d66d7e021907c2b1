#pragma once

#include "formats/message.h"
#include "tercel/model.h"

namespace tercel::onnx {

/// A `ValueInfoProto`.
ValueInfo read_declaration(const Message& value_info);

/// Of a `ModelProto`.
ModelMetadata read_metadata(const Message& model);

}  // namespace tercel::onnx
