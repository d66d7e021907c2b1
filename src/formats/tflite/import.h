#pragma once

#include <string_view>
#include <vector>

#include "formats/source.h"
#include "program/program.h"

namespace tercel::tflite {

bool recognizes(std::string_view bytes);
Program import_model(Source& source, const LoadOptions& options);
std::vector<OperatorInfo> operators();

/// The key of the signature that `import_model` would take, or "" if that is the first subgraph.
std::string_view signature_unless_first(std::string_view bytes, std::string_view wanted);

}  // namespace tercel::tflite
