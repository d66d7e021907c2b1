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

/// Leaves all other bytes as they are.
std::string in_ascii_case(std::string_view text, LetterCase wanted);

/// A regular expression in RE2's syntax, for which one search takes linear time.
class Pattern {
 public:
  /// Throws `invalid_model` on a mistake in it.
  /// Without `longest`, alternatives are tried in their order, as in Perl.
  explicit Pattern(const std::string& expression, bool longest = true);

  bool matches_all_of(std::string_view text) const;

  /// The longest of the leftmost matches from byte `start` on. Its `data()` is null if there is
  /// none.
  std::string_view search(std::string_view text, size_t start) const;

  /// In `rewrite`, \1 stands for the first group.
  std::string replaced(std::string_view text, const std::string& rewrite, bool everywhere) const;

 private:
  std::shared_ptr<const re2::RE2> compiled_;
};

using Pieces = std::vector<std::string_view>;

inline constexpr std::string_view blanks = " \t\n\v\f\r";

/// As Python's `split`: at each `delimiter`, or if that is empty, at runs of blanks. A negative
/// `most_cuts` is no limit.
Pieces split_text(std::string_view text, std::string_view delimiter, int64_t most_cuts);

/// The pieces of each element of an array of `shape` along a new last axis, filled up with
/// `padding`.
Array padded_rows(Shape shape, const std::vector<Pieces>& rows, std::string_view padding);

}  // namespace tercel::ops
