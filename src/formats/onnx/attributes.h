#pragma once

#include "formats/onnx/message.h"
#include "formats/source.h"
#include "program/program.h"

namespace tercel::onnx {

/// Gives `step`, whose operation is set, the attributes of the `NodeProto`.
void read_attributes(const Message& node, Source& source, Step& step);

}  // namespace tercel::onnx
