#pragma once

#include <string_view>
#include <vector>

#include "formats/source.h"
#include "program/program.h"

namespace tercel::tensorflow {

/// Whether the bytes begin as a GraphDef or a SavedModel does.
bool recognizes(std::string_view bytes);

Program import_model(Source& source, const LoadOptions& options);

std::vector<OperatorInfo> operators();

}  // namespace tercel::tensorflow
