#pragma once

#include <string_view>

#include "formats/source.h"
#include "program/program.h"

namespace tercel::openvino {

/// Whether the bytes begin as the .xml of a model does.
bool recognizes(std::string_view bytes);

Program import_model(Source& source, const LoadOptions& options);

std::vector<OperatorInfo> operators();

}  // namespace tercel::openvino
