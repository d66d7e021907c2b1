#pragma once

#include <cstdint>
#include <random>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tercel::fuzz {

/// Makes one change that leaves a file well formed, such as to a number, the length of a list or
/// the name of an operator, so that it gets past the parser to the code behind.
class Mutator {
 public:
  /// `operators` are sorted, and outlive it.
  Mutator(unsigned seed, std::span<const std::string> operators)
      : random_(seed), operators_(operators) {}

  /// Tells from the bytes whether they are text, protocol buffers, or neither.
  void mutate(std::string& file);

  /// A number from 0 up to, and without, `count`.
  size_t below(size_t count) { return random_() % count; }

 private:
  void mutate_text(std::string& text);
  void mutate_message(std::string& message);
  void mutate_leaf(std::string& bytes, std::span<const std::string_view> names);
  void mutate_words(std::string& bytes);

  int64_t instead_of(int64_t number);
  float odd_float();
  std::string instead_of(std::string_view name, std::span<const std::string_view> names);

  template <class List>
  auto pick(const List& list) {
    return list[below(list.size())];
  }

  std::minstd_rand random_;
  std::span<const std::string> operators_;
};

}  // namespace tercel::fuzz
