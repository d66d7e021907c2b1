#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace tercel::serve::http {

/// Reads JSON in place, value by value, and throws a `Failure` that says where it was not what was
/// expected. A copy is a bookmark.
///
/// It is no library's, for three reasons. Python's clients write NaN and Infinity, which JSON
/// lacks. A float32 is rounded once only if it is read from its digits. And a tree of a large
/// tensor would take many times the memory of its text.
class JsonReader {
 public:
  static constexpr int max_depth = 32;

  /// It skips a byte-order mark, which some editors put before a request that is saved as a file.
  explicit JsonReader(std::string_view text) : text_(text) { take("\xEF\xBB\xBF"); }

  /// The first character of what comes next, or 0 at the end.
  char peek() {
    while (is_space(at(position_))) ++position_;
    return at(position_);
  }
  size_t bytes_left() const { return text_.size() - position_; }

  /// Calls `member(key)`, which must read or skip its value. One that is null counts as missing.
  template <class Member>
  void object(const Member& member) {
    for (bool more = open('{', '}', "an object"); more; more = next('}')) {
      const std::string key = string();
      if (!take(":")) fail("a colon");
      if (!take("null")) member(std::string_view(key));
    }
  }

  /// Calls `item()`, which must read or skip it.
  template <class Item>
  void array(const Item& item) {
    for (bool more = open('[', ']', "an array"); more; more = next(']')) item();
  }

  std::string string();
  bool boolean();
  int64_t integer();
  /// The text of a number, NaN, Infinity or -Infinity. If none comes next, it is empty.
  std::string_view number();
  /// Passes over a value, and checks it all the same.
  void skip();
  void expect_end();

  /// Reads that text, if it comes next.
  bool take(std::string_view token) {
    if (peek() != token[0] || !text_.substr(position_).starts_with(token)) return false;
    position_ += token.size();
    return true;
  }

  /// The start of what comes next, for a message.
  std::string upcoming();
  [[noreturn]] void fail(std::string_view expected);

 private:
  static bool is_space(char c) { return c == ' ' || c == '\n' || c == '\r' || c == '\t'; }
  char at(size_t position) const { return position < text_.size() ? text_[position] : '\0'; }

  bool open(char opening, char closing, std::string_view what);
  bool next(char closing);
  void read_escape(std::string& out);
  char32_t read_code_unit();

  std::string_view text_;
  size_t position_ = 0;
  int depth_ = 0;
};

}  // namespace tercel::serve::http
