#pragma once

#include <string_view>

#include "tercel/shape.h"

namespace tercel::cli {

/// Parses "1x3x8" or "1,3,8", which was given to `flag`.
Shape parse_extents(std::string_view flag, std::string_view text);

}  // namespace tercel::cli
