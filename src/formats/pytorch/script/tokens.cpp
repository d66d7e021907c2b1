#include "formats/pytorch/script/tokens.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "core/fail.h"

namespace tercel::pytorch {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }

bool is_in_word(char c) {
  return is_digit(c) || c == '_' || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || (c & 0x80) != 0;
}

}  // namespace

void Tokens::take(Kind kind, size_t length) {
  kind_ = kind;
  text_ = rest_.substr(0, length);
  rest_.remove_prefix(text_.size());
}

void Tokens::next_line() {
  const std::string_view blank = rest_.substr(0, rest_.find_first_not_of(" \r\n"));
  line_ += std::ranges::count(blank, '\n');
  take(Kind::new_line, blank.size());
  indentation_ = rest_.empty() ? -1 : static_cast<int64_t>(blank.size() - (blank.rfind('\n') + 1));
}

void Tokens::advance() {
  heap_.spend(2);
  const std::string_view blanks = open_brackets_ > 0 ? " \r\n" : " \r";
  take(Kind::sign, rest_.find_first_not_of(blanks));
  line_ += std::ranges::count(text_, '\n');
  const char first = rest_.empty() ? '\n' : rest_[0];
  if (first == '\n') {
    next_line();
  } else if (is_digit(first) || (first == '-' && rest_.size() > 1 && is_digit(rest_[1]))) {
    read_number();
  } else if (first == '"' || first == '\'') {
    read_string();
  } else if (is_in_word(first)) {
    take(Kind::word, std::ranges::find_if_not(rest_, is_in_word) - rest_.begin());
  } else {
    read_sign();
  }
}

void Tokens::read_sign() {
  const char first = rest_[0];
  if (first == '(' || first == '[' || first == '{') ++open_brackets_;
  if (first == ')' || first == ']' || first == '}') --open_brackets_;
  constexpr auto pairs =
      std::to_array<std::string_view>({"->", "==", "!=", "<=", ">=", "//", "**"});
  take(Kind::sign, std::ranges::count(pairs, rest_.substr(0, 2)) > 0 ? 2 : 1);
}

void Tokens::read_number() {
  const char* first = std::to_address(rest_.begin());
  const char* end = std::to_address(rest_.end());
  int64_t integer = 0;
  double real = 0;
  const auto whole = std::from_chars(first, end, integer);
  const char* last = std::from_chars(first, end, real).ptr;
  value_ = whole.ec == std::errc() && whole.ptr == last ? Object(integer) : Object(real);
  take(Kind::literal, last - first);
}

void Tokens::read_string() {
  constexpr std::string_view escapes = "abfnrtv";
  constexpr std::string_view escaped = "\a\b\f\n\r\t\v";
  std::string text;
  size_t i = 1;
  for (; i < rest_.size() && rest_[i] != rest_[0]; ++i) {
    char c = rest_[i];
    if (c == '\\' && i + 3 < rest_.size() && is_digit(rest_[i + 1])) {
      c = static_cast<char>((rest_[i + 1] & 7) << 6 | (rest_[i + 2] & 7) << 3 | (rest_[i + 3] & 7));
      i += 3;
    } else if (c == '\\' && i + 1 < rest_.size()) {
      c = rest_[++i];
      if (escapes.find(c) != std::string_view::npos) c = escaped[escapes.find(c)];
    }
    text += c;
  }
  if (i == rest_.size()) fail_for("the end of a string");
  value_ = heap_.text(std::move(text));
  take(Kind::literal, i + 1);
}

bool Tokens::accept(std::string_view text) {
  if (text_ != text) return false;
  advance();
  return true;
}

void Tokens::expect(std::string_view text) {
  if (!accept(text)) fail_for(fmt::format("{:?}", text));
}

std::string_view Tokens::word() {
  if (kind_ != Kind::word) fail_for("a name");
  const std::string_view text = text_;
  advance();
  return text;
}

void Tokens::fail_for(std::string_view wanted) const {
  fail(ErrorCode::invalid_model, "line {} has {:?} in place of {}", line_, text_.substr(0, 40),
       wanted);
}

}  // namespace tercel::pytorch
