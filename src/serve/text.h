#pragma once

#include <span>
#include <string>
#include <string_view>

#include "core/text.h"  // IWYU pragma: export

namespace tercel::serve {

bool is_utf8(std::string_view bytes);

/// The first few of them in quotes, for a message.
std::string listed(std::span<const std::string_view> names);

/// Writes a line to stderr.
void log_line(std::string_view text);

}  // namespace tercel::serve
