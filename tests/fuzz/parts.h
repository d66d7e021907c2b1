#pragma once

// A fuzzer's input is one string, and a model may be several files. So an input is in parts, with a
// separator between them. seeds.py writes them the same way.

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tercel::fuzz {

inline constexpr std::string_view part_separator = "\n--part--\n";

/// There is always at least one piece.
inline std::vector<std::string> split(std::string_view text, std::string_view separator) {
  std::vector<std::string> pieces;
  for (size_t end = 0; (end = text.find(separator)) != std::string_view::npos;) {
    pieces.emplace_back(text.substr(0, end));
    text.remove_prefix(end + separator.size());
  }
  pieces.emplace_back(text);
  return pieces;
}

inline std::string join(std::span<const std::string> pieces, std::string_view separator) {
  std::string text;
  for (const std::string& piece : pieces) {
    if (&piece != pieces.data()) text += separator;
    text += piece;
  }
  return text;
}

}  // namespace tercel::fuzz
