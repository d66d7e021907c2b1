#pragma once

#include <string_view>

#include "program/operator.h"

namespace tercel::onnx {

/// Null if Tercel lacks the operator. The standard's own domain is "".
const Operator* find_operator(std::string_view domain, std::string_view name);

}  // namespace tercel::onnx
