#pragma once

// What operators on text share. Strings are UTF-8.

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "tercel/array.h"

namespace re2 {
class RE2;
}

namespace tercel::ops {

enum class LetterCase : uint8_t { lower, upper };

/// Changes each letter by itself, whatever the language. Throws on bytes that are not UTF-8.
std::string in_case(std::string_view text, LetterCase wanted);

/// A regular expression in RE2's syntax, for which one search takes linear time.
class Pattern {
 public:
  /// Throws `invalid_model` on a mistake in it.
  explicit Pattern(const std::string& expression);

  bool matches_all_of(std::string_view text) const;

  /// The longest of the leftmost matches from byte `start` on. Its `data()` is null if there is
  /// none.
  std::string_view search(std::string_view text, size_t start) const;

 private:
  std::shared_ptr<const re2::RE2> compiled_;
};

using Pieces = std::vector<std::string_view>;

/// The pieces of each element of an array of `shape` along a new last axis, filled up with
/// `padding`.
Array padded_rows(Shape shape, const std::vector<Pieces>& rows, std::string_view padding);

}  // namespace tercel::ops
