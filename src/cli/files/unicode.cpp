#include "cli/files/unicode.h"

#include <locale>

namespace tercel::cli {
namespace {

using Converter = std::codecvt<char32_t, char8_t, std::mbstate_t>;

/// `To` and `From` are the converter's own types, which the strings' characters alias.
template <class String, class To, class From, class View>
std::optional<String> converted(View text, size_t room, auto direction) {
  String result(room, 0);
  const auto* from = reinterpret_cast<const From*>(text.data());
  auto* to = reinterpret_cast<To*>(result.data());
  const From* read = nullptr;
  To* written = nullptr;
  std::mbstate_t state{};
  const auto& converter = std::use_facet<Converter>(std::locale::classic());
  (converter.*direction)(state, from, from + text.size(), read, to, to + room, written);
  if (read != from + text.size()) return std::nullopt;
  result.resize(written - to);
  return result;
}

}  // namespace

std::optional<std::u32string> to_utf32(std::string_view utf8) {
  return converted<std::u32string, char32_t, char8_t>(utf8, utf8.size(), &Converter::in);
}

std::optional<std::string> to_utf8(std::u32string_view utf32) {
  return converted<std::string, char8_t, char32_t>(utf32, 4 * utf32.size(), &Converter::out);
}

}  // namespace tercel::cli
