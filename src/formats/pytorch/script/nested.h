#pragma once

#include <utility>

#include "core/fail.h"

namespace tercel::pytorch {

/// Gives a variable a value for as long as this lives.
template <class T>
class Override {
 public:
  Override(T& variable, T value) : variable_(variable), before_(std::exchange(variable, value)) {}
  Override(const Override&) = delete;
  Override& operator=(const Override&) = delete;
  ~Override() { variable_ = before_; }

 private:
  T& variable_;
  T before_;
};

/// Counts one more level of calls, blocks and expressions, which all take room on the stack.
[[nodiscard]] inline Override<int> one_deeper(int& depth) {
  constexpr int most = 400;
  if (depth == most)
    fail(ErrorCode::unsupported, "its code nests more than {} deep, which is Tercel's limit", most);
  return {depth, depth + 1};
}

}  // namespace tercel::pytorch
