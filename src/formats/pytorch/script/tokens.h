#pragma once

#include <string_view>

#include "formats/pytorch/evaluation/objects.h"

namespace tercel::pytorch {

/// Reads Python's tokens, one ahead.
class Tokens {
 public:
  enum class Kind : uint8_t { word, literal, sign, new_line };

  Tokens(Heap& heap, std::string_view text) : heap_(heap), rest_(text) { next_line(); }

  Kind kind() const { return kind_; }
  std::string_view text() const { return text_; }
  /// Of a number or a string.
  const Object& value() const { return value_; }
  /// Of the line that a `new_line` leads to, and otherwise of this one. It is -1 at the end.
  int64_t indentation() const { return indentation_; }

  void advance();
  /// Goes past that word or sign, if it comes next.
  bool accept(std::string_view text);
  void expect(std::string_view text);
  std::string_view word();
  [[noreturn]] void fail_for(std::string_view wanted) const;

 private:
  void next_line();
  void read_number();
  void read_string();
  void read_sign();
  void take(Kind kind, size_t length);

  Heap& heap_;
  std::string_view rest_;
  Kind kind_ = Kind::new_line;
  std::string_view text_;
  Object value_;
  int64_t indentation_ = 0;
  int64_t line_ = 1;
  int64_t open_brackets_ = 0;
};

}  // namespace tercel::pytorch
