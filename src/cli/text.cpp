#include "cli/text.h"

#include <array>
#include <locale>

#include "core/fail.h"

namespace tercel::cli {
namespace {

struct Character {
  char32_t code = 0;
  size_t length = 0;  ///< In bytes; zero if they are not UTF-8.
};

Character first_character(std::string_view text) {
  static const auto& utf8 =
      std::use_facet<std::codecvt<char32_t, char8_t, std::mbstate_t>>(std::locale::classic());
  const auto* start = reinterpret_cast<const char8_t*>(text.data());
  const char8_t* read = start;
  char32_t code = 0;
  char32_t* written = nullptr;
  std::mbstate_t state{};
  utf8.in(state, start, start + text.size(), read, &code, &code + 1, written);
  return {code, static_cast<size_t>(read - start)};
}

/// C0 and C1 controls, line separators, and the marks that reorder the rest of a line.
bool is_control(char32_t code) {
  return code < 0x20 || (code >= 0x7F && code < 0xA0) || (code >= 0x2028 && code <= 0x202E) ||
         (code >= 0x2066 && code <= 0x2069);
}

/// Three significant digits, with the first of `prefixes` that needs no fourth. Each prefix is a
/// thousand times the last.
std::string with_prefix(double amount, std::span<const std::string_view> prefixes,
                        std::string_view unit) {
  for (; amount >= 999.5 && prefixes.size() > 1; prefixes = prefixes.subspan(1)) amount /= 1000;
  const int decimals = int{amount < 99.95} + int{amount < 9.995};
  return fmt::format("{:.{}f} {}{}", amount, decimals, prefixes.front(), unit);
}

}  // namespace

bool is_utf8(std::string_view text) {
  while (!text.empty()) {
    const size_t length = first_character(text).length;
    if (length == 0) return false;
    text.remove_prefix(length);
  }
  return true;
}

std::string printable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const auto [code, length] = first_character(text);
    if (length > 0 && !is_control(code)) {
      result += text.substr(0, length);
    } else if (length > 1) {
      result += fmt::format("\\u{:04x}", uint32_t{code});
    } else {
      result += fmt::format("\\x{:02x}", static_cast<uint8_t>(text.front()));
    }
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return result;
}

std::string listed(std::span<const std::string> items) {
  std::string text;
  for (const std::string& item : items) text += (&item == items.data() ? "" : ", ") + item;
  return text;
}

std::string counted(int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string type_text(const Array& array) {
  return fmt::format("{} {}", array.dtype(), array.shape());
}

std::string quantity_text(int64_t amount, std::string_view unit) {
  constexpr auto prefixes = std::to_array<std::string_view>({"", "k", "M", "G", "T"});
  if (amount < 1000) return fmt::format("{} {}", amount, unit);
  return with_prefix(static_cast<double>(amount), prefixes, unit);
}

std::string time_text(double seconds) {
  constexpr auto prefixes = std::to_array<std::string_view>({"n", "u", "m", ""});
  return with_prefix(seconds * 1e9, prefixes, "s");
}

std::string percent_text(double fraction) { return fmt::format("{:.1f}%", 100 * fraction); }

}  // namespace tercel::cli
