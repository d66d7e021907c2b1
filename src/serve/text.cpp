#include "serve/text.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdio>

#include "serve/failure.h"

namespace tercel::serve {

bool is_utf8(std::string_view bytes) {
  constexpr std::array<char32_t, 5> least_of_length{0, 0, 0x80, 0x800, 0x10000};
  for (size_t at = 0; at < bytes.size();) {
    const auto first = static_cast<uint8_t>(bytes[at++]);
    const int length = std::countl_one(first);
    if (length == 0) continue;
    if (length == 1 || length > 4 || at + length - 1 > bytes.size()) return false;
    char32_t code = first & (0x7F >> length);
    for (int i = 1; i < length; ++i, ++at) {
      if ((bytes[at] & 0xC0) != 0x80) return false;
      code = code << 6 | (bytes[at] & 0x3F);
    }
    if (code < least_of_length[length] || code > 0x10FFFF || (code >= 0xD800 && code <= 0xDFFF))
      return false;
  }
  return true;
}

std::string one_line(std::string_view bytes) {
  const bool keeps_high_bytes = is_utf8(bytes);
  std::string line;
  for (const char c : bytes) {
    const auto byte = static_cast<uint8_t>(c);
    if (byte < 0x20 || byte == 0x7F || (byte > 0x7F && !keeps_high_bytes)) {
      line += fmt::format("\\x{:02x}", byte);
    } else {
      line += c;
    }
  }
  return line;
}

std::string listed(std::span<const std::string_view> names) {
  constexpr size_t most = 16;
  std::string list;
  for (const std::string_view name : names.first(std::min(names.size(), most)))
    list.append(list.empty() ? "" : ", ").append(in_quotes(name));
  if (names.size() > most) list += fmt::format(" and {} more", names.size() - most);
  return names.empty() ? "none" : list;
}

void log_line(std::string_view text) { std::fputs((one_line(text) + '\n').c_str(), stderr); }

}  // namespace tercel::serve
