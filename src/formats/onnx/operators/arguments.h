#pragma once

// Reading an operator's settings, whichever way its version of the standard passes them.

#include <initializer_list>
#include <optional>
#include <utility>

#include "core/fail.h"
#include "program/call.h"

namespace tercel::onnx {

inline bool flag(const Call& call, std::string_view name, bool fallback = false) {
  return call.integer(name, fallback ? 1 : 0) != 0;
}

/// A list that was an attribute in early versions, and became an operand in later ones.
std::optional<Integers> optional_list(const Call& call, std::string_view attribute, int input);
Integers list(const Call& call, std::string_view attribute, int input);

/// The value of an operand that has one element.
int64_t integer_input(const Call& call, int input);
double number_input(const Call& call, int input);

/// Resolves axes that may count from the end. Throws on one that is out of range or repeated.
Axes distinct_axes(const Integers& axes, int rank);

/// The attribute "axis", resolved against `x`.
int axis_of(const Call& call, const Tensor& x, int64_t fallback);

/// The element type that an attribute names.
DType type_attribute(const Call& call, std::string_view name, DType fallback);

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

}  // namespace tercel::onnx
