#pragma once

#include <string>
#include <string_view>

namespace tercel {

/// Any bytes as valid UTF-8. What cannot be shown becomes an escape such as \xff; newlines stay.
std::string printable(std::string_view bytes);

}  // namespace tercel
