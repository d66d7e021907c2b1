#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace tercel {

/// Has Graphviz lay out a graph in the DOT language. Throws if it is not installed, or fails, or
/// takes longer than `limit`.
std::string to_svg(std::string_view dot, std::optional<std::chrono::seconds> limit = std::nullopt);

}  // namespace tercel
