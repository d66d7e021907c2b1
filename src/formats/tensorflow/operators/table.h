#pragma once

#include <string_view>

#include "program/operator.h"

namespace tercel::tensorflow {

/// Null if Tercel lacks it.
const Operator* find_operator(std::string_view type);

}  // namespace tercel::tensorflow
