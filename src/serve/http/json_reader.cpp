#include "serve/http/json_reader.h"

#include <boost/locale/utf.hpp>
#include <charconv>

#include "serve/failure.h"
#include "serve/text.h"

namespace tercel::serve::http {

std::string JsonReader::string() {
  if (!take("\"")) fail("a string");
  const size_t start = position_ - 1;
  std::string text;
  for (;;) {
    const size_t first = position_;
    while (static_cast<uint8_t>(at(position_)) >= 0x20 && at(position_) != '"' &&
           at(position_) != '\\') {
      ++position_;
    }
    text += text_.substr(first, position_ - first);
    if (at(position_) != '\\') break;
    read_escape(text);
  }
  if (at(position_) != '"' || !is_utf8(text)) {
    position_ = start;
    fail("a whole string of UTF-8, without control characters");
  }
  ++position_;
  return text;
}

void JsonReader::read_escape(std::string& out) {
  constexpr std::string_view letters = "\"\\/bfnrt";
  constexpr std::string_view meanings = "\"\\/\b\f\n\r\t";
  if (const size_t found = letters.find(at(position_ + 1)); found != std::string_view::npos) {
    out += meanings[found];
    position_ += 2;
    return;
  }
  char32_t code = read_code_unit();
  if (code >> 10 == 0xD800 >> 10) {
    const char32_t low = read_code_unit();
    if (low >> 10 != 0xDC00 >> 10) fail("the end of a surrogate pair before this");
    code = 0x10000 + ((code & 0x3FF) << 10 | (low & 0x3FF));
  }
  boost::locale::utf::utf_traits<char>::encode(code, std::back_inserter(out));
}

char32_t JsonReader::read_code_unit() {
  const std::string_view escape = text_.substr(position_, 6);
  uint16_t unit = 0;
  if (escape.size() < 6 || !escape.starts_with("\\u") ||
      std::from_chars(escape.begin() + 2, escape.end(), unit, 16).ptr != escape.end()) {
    fail("an escape");
  }
  position_ += escape.size();
  return unit;
}

bool JsonReader::boolean() {
  if (take("true")) return true;
  if (!take("false")) fail("true or false");
  return false;
}

int64_t JsonReader::integer() {
  JsonReader start = *this;
  const std::string_view digits = number();
  int64_t value = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value);
  if (error != std::errc() || end != digits.end()) start.fail("an integer of 64 bits");
  return value;
}

std::string_view JsonReader::number() {
  const char first = peek();
  const size_t start = position_;
  size_t end = start + (first == '-' ? 1 : 0);
  const auto pass_digits = [&] {
    const size_t before = end;
    while (at(end) >= '0' && at(end) <= '9') ++end;
    return end > before;
  };
  if (at(end) == '0') {
    ++end;
  } else if (!pass_digits()) {
    const bool is_word = take("NaN") || take("Infinity") || take("-Infinity");
    return text_.substr(start, is_word ? position_ - start : 0);
  }
  if (at(end) == '.') {
    ++end;
    if (!pass_digits()) return {};
  }
  if (at(end) == 'e' || at(end) == 'E') {
    end += at(end + 1) == '+' || at(end + 1) == '-' ? 2 : 1;
    if (!pass_digits()) return {};
  }
  position_ = end;
  return text_.substr(start, end - start);
}

void JsonReader::skip() {
  switch (peek()) {
    case '{': object([&](std::string_view) { skip(); }); break;
    case '[': array([&] { skip(); }); break;
    case '"': string(); break;
    default:
      if (number().empty() && !take("true") && !take("false") && !take("null")) fail("a value");
  }
}

void JsonReader::expect_end() {
  peek();
  if (bytes_left() > 0) fail("the end");
}

std::string JsonReader::upcoming() {
  constexpr size_t shown = 24;
  peek();
  if (bytes_left() == 0) return "the end";
  const std::string_view start = text_.substr(position_, shown);
  return one_line(start.substr(0, start.find_first_of(",]}\n", 1)));
}

void JsonReader::fail(std::string_view expected) {
  const std::string received = upcoming();
  refuse(Fault::bad_request, "at byte {} of the JSON: expected {}, received {}", position_,
         expected, received);
}

bool JsonReader::open(char opening, char closing, std::string_view what) {
  if (peek() != opening) fail(what);
  if (depth_ == max_depth) fail(fmt::format("at most {} levels of nesting", max_depth));
  ++position_;
  ++depth_;
  return peek() != closing || next(closing);
}

bool JsonReader::next(char closing) {
  const char c = peek();
  if (c != ',' && c != closing) fail(fmt::format("a comma or {}", closing));
  ++position_;
  if (c == closing) --depth_;
  return c == ',';
}

}  // namespace tercel::serve::http
