#pragma once

#include <string>
#include <string_view>

#include "core/fingerprint.h"

namespace tercel {

/// Any bytes as valid UTF-8. What cannot be shown becomes an escape such as \xff; newlines stay.
std::string printable(std::string_view bytes);

/// The same with newlines as escapes too.
std::string one_line(std::string_view bytes);

/// 32 digits, the high half first.
std::string in_hex(const Fingerprint& x);

}  // namespace tercel
