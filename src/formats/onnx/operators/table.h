#pragma once

#include <string_view>
#include <vector>

#include "program/operator.h"

namespace tercel::onnx {

/// Null if Tercel lacks the operator. The standard's own domain is "" or "ai.onnx".
const Operator* find_operator(std::string_view domain, std::string_view name);

/// The operators of the standard's domain that Tercel has, in alphabetical order.
std::vector<std::string_view> operator_names();

}  // namespace tercel::onnx
