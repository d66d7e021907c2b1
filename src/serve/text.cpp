#include "serve/text.h"

#include <algorithm>
#include <boost/locale/utf.hpp>
#include <cstdio>

#include "serve/failure.h"

namespace tercel::serve {

bool is_utf8(std::string_view bytes) {
  using Utf8 = boost::locale::utf::utf_traits<char>;
  for (const auto* at = bytes.begin(); at != bytes.end();) {
    if (!boost::locale::utf::is_valid_codepoint(Utf8::decode(at, bytes.end()))) return false;
  }
  return true;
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
