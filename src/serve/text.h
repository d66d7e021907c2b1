#pragma once

#include <span>
#include <string>
#include <string_view>

namespace tercel::serve {

bool is_utf8(std::string_view bytes);

/// Any bytes as one line of valid UTF-8, with escapes for what cannot be shown.
std::string one_line(std::string_view bytes);

/// The first few of them in quotes, for a message.
std::string listed(std::span<const std::string_view> names);

/// Writes a line to stderr.
void log_line(std::string_view text);

}  // namespace tercel::serve
