#include "core/text.h"

#include <fmt/core.h>

namespace tercel {

std::string printable(std::string_view bytes) {
  // The debug format also adds quotes, and escapes three characters that can stand as they are.
  const std::string quoted = fmt::format("{:?}", bytes);
  std::string text;
  for (size_t i = 1; i + 1 < quoted.size(); ++i) {
    const bool needless = quoted[i] == '\\' &&
                          std::string_view("\"\\n").find(quoted[i + 1]) != std::string_view::npos;
    if (needless) ++i;
    text += needless && quoted[i] == 'n' ? '\n' : quoted[i];
  }
  return text;
}

std::string one_line(std::string_view bytes) {
  std::string line;
  for (const char c : printable(bytes)) line += c == '\n' ? "\\n" : std::string(1, c);
  return line;
}

std::string in_hex(const Fingerprint& x) { return fmt::format("{:016x}{:016x}", x.high, x.low); }

}  // namespace tercel
