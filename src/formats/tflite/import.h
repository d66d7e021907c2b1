#pragma once

#include <string_view>
#include <vector>

#include "formats/source.h"
#include "program/program.h"

namespace tercel::tflite {

bool recognizes(std::string_view bytes);
Program import_model(Source& source, const LoadOptions& options);
std::vector<OperatorInfo> operators();

}  // namespace tercel::tflite
