#pragma once

// An operator's settings. The file has them all as text, and only the operator knows their types.
// One that is absent and has no fallback is an error.

#include <optional>

#include "formats/arguments.h"

namespace tercel::openvino {

bool is_set(const Call& call, std::string_view name, bool fallback = false);
int64_t integer(const Call& call, std::string_view name, std::optional<int64_t> fallback = {});
double number(const Call& call, std::string_view name, std::optional<double> fallback = {});
DType element_type(const Call& call, std::string_view name, std::optional<DType> fallback = {});

// A list that is absent is empty.
Integers integers(const Call& call, std::string_view name);
std::vector<double> numbers(const Call& call, std::string_view name);

/// In lower case, and empty if it is absent.
std::string word(const Call& call, std::string_view name);

/// What a word stands for. The first of `options` is its default.
template <class T>
T mode(const Call& call, std::string_view name,
       std::initializer_list<std::pair<std::string_view, T>> options) {
  const std::string text = word(call, name);
  for (const auto& [spelling, value] : options) {
    if (text.empty() || text == spelling) return value;
  }
  fail(ErrorCode::unsupported, "{} {:?} is not supported", name, text);
}

/// An operand that lists axes of a tensor with that many. One that is listed twice counts once.
Axes axes_input(const Call& call, int input, int rank);

/// An operand of any type of integer, in one that `take` accepts.
Tensor indices_input(const Call& call, int input);

}  // namespace tercel::openvino
