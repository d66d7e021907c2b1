#pragma once

// Reading an operator's settings from its attributes and operands, in any format.

#include <initializer_list>
#include <utility>

#include "core/fail.h"
#include "program/call.h"

namespace tercel {

inline bool flag(const Call& call, std::string_view name, bool fallback = false) {
  return call.integer(name, fallback ? 1 : 0) != 0;
}

/// The value of an operand that has one element.
int64_t integer_input(const Call& call, int input);
double number_input(const Call& call, int input);

inline Shape shape_input(const Call& call, int input) { return Shape(call.integers(input)); }

/// Resolves axes that may count from the end. Throws on one that is out of range or repeated.
Axes distinct_axes(const Integers& axes, int rank);

template <class T>
Tensor list_constant(const std::vector<T>& values) {
  return constant(Array::of({std::ssize(values)}, values));
}

/// What a string attribute stands for. The first of `options` is its default.
template <class T>
T choice(const Call& call, std::string_view name,
         std::initializer_list<std::pair<std::string_view, T>> options) {
  const auto* text = call.find_attribute<std::string>(name);
  for (const auto& [spelling, value] : options) {
    if (text == nullptr || *text == spelling) return value;
  }
  fail(ErrorCode::unsupported, "{} \"{}\" is not supported", name, *text);
}

/// Whether the step is being traced, and so can run a region on placeholders.
bool is_traced(const Call& call);

/// The operator whose three operands are a start, a limit and a step.
Tensor range_between(const Call& call);

}  // namespace tercel
