#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "tercel/tensor.h"

namespace tercel {

struct Step;
class Interpreter;

using Integers = std::vector<int64_t>;
using Floats = std::vector<float>;
using Strings = std::vector<std::string>;

/// A setting of an operator. A `Tensor` here is a constant.
using Attribute = std::variant<int64_t, float, std::string, Tensor, Integers, Floats, Strings>;

/// What an operator sees of the step that it is running: its operands and attributes.
class Call {
 public:
  Call(const Step& step, Interpreter& interpreter) : step_(step), interpreter_(interpreter) {}

  /// The version of the operator set that the model was written for.
  int version() const;

  /// Counts those that are left out in the middle too.
  int input_count() const;
  int output_count() const;
  bool has_input(int index) const;
  bool wants_output(int index) const;

  /// Throws if the operand is left out.
  const Tensor& input(int index) const;
  /// No tensor if the operand is left out.
  Tensor optional_input(int index) const;
  std::vector<Tensor> inputs() const;

  /// The elements of a tensor that steers the model, such as a shape. Free for constants; anything
  /// else has to be computed now, and the trace then holds only for these values.
  Array read(const Tensor& x) const;
  Integers integers(int index) const { return read(input(index)).to_integers(); }

  /// Null if the step has no such attribute. Throws if it has one of another type.
  template <class T>
  const T* find_attribute(std::string_view name) const {
    const Attribute* found = find(name);
    if (found != nullptr && !std::holds_alternative<T>(*found)) fail_on_attribute(name, true);
    return std::get_if<T>(found);
  }

  /// Throws if the step has no such attribute.
  template <class T>
  const T& attribute(std::string_view name) const {
    const T* found = find_attribute<T>(name);
    if (found == nullptr) fail_on_attribute(name, false);
    return *found;
  }

  template <class T>
  T attribute(std::string_view name, const T& fallback) const {
    const T* found = find_attribute<T>(name);
    return found != nullptr ? *found : fallback;
  }

  int64_t integer(std::string_view name, int64_t fallback) const {
    return attribute(name, fallback);
  }

 private:
  const Attribute* find(std::string_view name) const;
  [[noreturn]] void fail_on_attribute(std::string_view name, bool present) const;

  const Step& step_;
  Interpreter& interpreter_;
};

}  // namespace tercel
