#pragma once

#include <string_view>

#include "formats/source.h"
#include "program/program.h"

namespace tercel::onnx {

/// Whether the bytes begin as an ONNX model does. The format has no signature.
bool recognizes(std::string_view bytes);

Program import_model(Source& source, const LoadOptions& options);

std::vector<OperatorInfo> operators();

}  // namespace tercel::onnx
