#pragma once

#include "formats/onnx/functions.h"
#include "formats/source.h"
#include "program/program.h"

namespace tercel::onnx {

/// A `ModelProto`'s graph and subgraphs, with the body of each function in place of its calls.
Program read_graphs(const Message& model, const Functions& functions, Source& source);

}  // namespace tercel::onnx
