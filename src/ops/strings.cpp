#include "ops/strings.h"

#include <re2/re2.h>

#include <algorithm>
#include <locale>

#include "core/fail.h"
#include "core/memory_budget.h"

namespace tercel::ops {
namespace {

/// The tables of Unicode, in the one locale that does not depend on what is installed.
const std::locale& unicode() {
  static const std::locale locale = [] {
    try {
      return std::locale("C.UTF-8");
    } catch (const std::runtime_error&) {
      fail(ErrorCode::unsupported, "changing the case of letters needs the locale C.UTF-8");
    }
  }();
  return locale;
}

std::string in_unicode_case(std::string_view text, LetterCase wanted) {
  const auto& coding = std::use_facet<std::codecvt<wchar_t, char, std::mbstate_t>>(unicode());
  const auto& letters = std::use_facet<std::ctype<wchar_t>>(unicode());
  std::mbstate_t state{};
  std::wstring wide(text.size(), L'\0');
  const char* read = nullptr;
  wchar_t* wide_end = nullptr;
  const auto outcome = coding.in(state, std::to_address(text.begin()), std::to_address(text.end()),
                                 read, wide.data(), std::to_address(wide.end()), wide_end);
  require(outcome == std::codecvt_base::ok && std::mbsinit(&state) != 0, "{:?} is not UTF-8", text);
  wanted == LetterCase::lower ? letters.tolower(wide.data(), wide_end)
                              : letters.toupper(wide.data(), wide_end);

  std::string changed(text.size() * coding.max_length(), '\0');
  const wchar_t* taken = nullptr;
  char* end = nullptr;
  coding.out(state, wide.data(), wide_end, taken, changed.data(), std::to_address(changed.end()),
             end);
  return {changed.data(), end};
}

Pieces split_at(std::string_view text, std::string_view delimiter, size_t most_cuts) {
  Pieces pieces;
  for (size_t cut = 0;
       pieces.size() < most_cuts && (cut = text.find(delimiter)) != std::string_view::npos;) {
    pieces.push_back(text.substr(0, cut));
    text.remove_prefix(cut + delimiter.size());
  }
  pieces.push_back(text);
  return pieces;
}

Pieces split_words(std::string_view text, size_t most_cuts) {
  Pieces words;
  text = text.substr(0, text.find_last_not_of(blanks) + 1);
  while (!text.empty()) {
    text.remove_prefix(text.find_first_not_of(blanks));
    words.push_back(words.size() < most_cuts ? text.substr(0, text.find_first_of(blanks)) : text);
    text.remove_prefix(words.back().size());
  }
  return words;
}

}  // namespace

std::string in_case(std::string_view text, LetterCase wanted) {
  if (std::ranges::any_of(text, [](char byte) { return (byte & 0x80) != 0; })) {
    return in_unicode_case(text, wanted);
  }
  return in_ascii_case(text, wanted);
}

std::string in_ascii_case(std::string_view text, LetterCase wanted) {
  const char first = wanted == LetterCase::lower ? 'A' : 'a';
  std::string changed(text);
  for (char& letter : changed) letter ^= letter >= first && letter < first + 26 ? 'a' ^ 'A' : 0;
  return changed;
}

Pattern::Pattern(const std::string& expression, bool longest) {
  RE2::Options options(RE2::Quiet);
  options.set_longest_match(longest);
  compiled_ = std::make_shared<const RE2>(expression, options);
  if (!compiled_->ok()) {
    fail(ErrorCode::invalid_model, "{:?} is not a regular expression: {}", expression,
         compiled_->error());
  }
}

bool Pattern::matches_all_of(std::string_view text) const {
  return RE2::FullMatch({text.data(), text.size()}, *compiled_);
}

std::string_view Pattern::search(std::string_view text, size_t start) const {
  re2::StringPiece match;
  const bool found =
      start <= text.size() &&
      compiled_->Match({text.data(), text.size()}, start, text.size(), RE2::UNANCHORED, &match, 1);
  return found ? std::string_view(match.data(), match.size()) : std::string_view();
}

std::string Pattern::replaced(std::string_view text, const std::string& rewrite,
                              bool everywhere) const {
  std::string result(text);
  if (everywhere) {
    RE2::GlobalReplace(&result, *compiled_, rewrite);
  } else {
    RE2::Replace(&result, *compiled_, rewrite);
  }
  return result;
}

Pieces split_text(std::string_view text, std::string_view delimiter, int64_t most_cuts) {
  return delimiter.empty() ? split_words(text, most_cuts) : split_at(text, delimiter, most_cuts);
}

Array padded_rows(Shape shape, const std::vector<Pieces>& rows, std::string_view padding) {
  int64_t width = 0;
  for (const Pieces& row : rows) width = std::max<int64_t>(width, std::ssize(row));
  shape.push_back(width);
  const Charge charge(element_count(shape) * int64_t{sizeof(std::string)});
  std::vector<std::string> strings;
  strings.reserve(element_count(shape));
  for (const Pieces& row : rows) {
    strings.insert(strings.end(), row.begin(), row.end());
    strings.insert(strings.end(), width - row.size(), std::string(padding));
  }
  return Array::of_strings(shape, std::move(strings));
}

}  // namespace tercel::ops
