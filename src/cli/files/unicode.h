#pragma once

// Each gives none if the text is not valid.

#include <optional>
#include <string>
#include <string_view>

namespace tercel::cli {

std::optional<std::u32string> to_utf32(std::string_view utf8);
std::optional<std::string> to_utf8(std::u32string_view utf32);

}  // namespace tercel::cli
