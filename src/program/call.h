#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "program/lazy_value.h"
#include "tercel/tensor.h"

namespace tercel {

struct Region;
struct Step;
class Interpreter;

using Integers = std::vector<int64_t>;
using Floats = std::vector<float>;
using Strings = std::vector<std::string>;
/// A branch, or the body of a loop.
using Body = std::shared_ptr<const Region>;

/// A setting of an operator. A `Tensor` here is a constant.
using Attribute =
    std::variant<int64_t, float, std::string, Tensor, Integers, Floats, Strings, Body>;

/// What an operator sees of the step that it is running: its operands and attributes.
///
/// As a rule an operator is traced: it runs once for each set of shapes, and only builds a graph.
/// One that asks for more than a trace can give is abandoned by an exception that is no `Error`,
/// and from then on runs between two plans, each time that the model does.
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

  /// Throws if the operand is left out, or is no tensor.
  const Tensor& input(int index) const { return tensor_in(value(index)); }
  /// No tensor if the operand is left out.
  Tensor optional_input(int index) const;
  std::vector<Tensor> inputs() const;
  /// An operand of any kind. Throws if it is left out.
  const LazyValue& value(int index) const;

  /// The elements of a short tensor that steers the model, such as a shape. Free for constants. For
  /// anything else, each new value means a new plan.
  Array read(const Tensor& x) const;
  Integers integers(int index) const { return read(input(index)).to_integers(); }

  /// The elements of a tensor, for an operator whose results' shapes depend on all of them. Unless
  /// `x` is constant, the step then runs each time.
  Array compute(const Tensor& x) const;
  /// A result that was worked out from those.
  Tensor result(Array array) const;

  /// Keeps the step out of traces. An operator that makes new strings has to call it.
  void run_each_time() const;
  /// A number that no other call on this session gets, for a stream of random numbers. The step
  /// runs each time.
  uint64_t draw() const;
  /// How many threads a step that runs each time may use.
  int threads() const;

  /// Runs a branch, and gives its outputs.
  LazyValues run(const Region& region, LazyValues inputs = {}) const;
  /// The same for one round of a loop. The step runs each time.
  LazyValues run_round(const Region& region, LazyValues inputs) const;

  /// Whether results must stay functions of the operands, for gradients, even if the step runs each
  /// time. Floats must then not pass through `compute`.
  bool keeps_history() const;

  /// What `make()` gives, made once for the model. It may depend on the step's attributes alone,
  /// and a step can keep one such thing.
  template <class Make, class T = std::invoke_result_t<Make>>
  const T& once(const Make& make) const {
    return *static_cast<const T*>(kept([&] { return std::make_shared<const T>(make()); }));
  }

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
  const void* kept(const std::function<std::shared_ptr<const void>()>& make) const;

  const Step& step_;
  Interpreter& interpreter_;
};

}  // namespace tercel
