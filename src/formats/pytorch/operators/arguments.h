#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/pytorch/operators/rows.h"
#include "ops/fourier.h"
#include "program/call.h"

namespace tercel::pytorch {

/// What is known of a value at load, and so how a slot holds it.
enum class Type : uint8_t {
  none,
  number,   ///< A bool, int64 or float64 tensor without axes.
  text,     ///< A list of uint8.
  tensor,   ///< Itself.
  complex,  ///< A sequence of the real and the imaginary part.
  numbers,  ///< A sequence.
  tensors,  ///< A sequence.
};

inline bool is_list(Type type) { return type == Type::numbers || type == Type::tensors; }

/// Where a step finds an argument: in the model, among its operands, or item by item.
struct Argument {
  Type type = Type::none;
  Tensor constant;
  int operand = -1;
  std::vector<Argument> items;
  int presence = -1;  ///< The operand that says whether there is a list at all, if that is open.
};

/// A row, and an argument for each of its parameters.
struct Binding {
  const Overload* overload = nullptr;
  std::vector<Argument> arguments;
};

/// What an operator sees: its arguments, by the names of its parameters. A fallback stands in for
/// one that is None or left out, and without a fallback that is an error.
class Arguments {
 public:
  /// Without a call, all arguments must be constants.
  Arguments(const Binding& binding, const Call* call) : binding_(binding), call_(call) {}

  /// The same, but for the first.
  Arguments with_self(Tensor self) const;

  const Call& call() const { return *call_; }
  bool has(std::string_view name) const { return is_given(find(name)); }
  Type type(std::string_view name) const { return find(name).type; }
  bool is_number(std::string_view name) const { return type(name) == Type::number; }
  /// Whether it is known without a run.
  bool is_fixed(std::string_view name) const;

  Tensor self() const { return tensor(binding_.overload->parameters[0].name); }
  /// A number comes as a tensor without axes.
  Tensor tensor(std::string_view name) const;
  /// No tensor for None.
  Tensor optional(std::string_view name) const;
  /// No tensor for an item that is None, and an inner list stacked. Anything else is a list of one.
  std::vector<Tensor> tensors(std::string_view name) const { return items_of(find(name)); }
  Sequence sequence(std::string_view name) const;
  /// Of a real tensor too.
  ops::Complex complex(std::string_view name) const;

  int64_t integer(std::string_view name, std::optional<int64_t> fallback = {}) const;
  std::optional<int64_t> optional_integer(std::string_view name) const;
  double real(std::string_view name, std::optional<double> fallback = {}) const;
  bool flag(std::string_view name, bool fallback = false) const;
  std::string text(std::string_view name, std::string_view fallback = {}) const;
  DType dtype(DType fallback, std::string_view name = "dtype") const;

  Integers integers(std::string_view name) const;
  std::vector<double> reals(std::string_view name) const;
  Shape shape(std::string_view name) const { return Shape(integers(name)); }
  /// `count` integers, of which the model may give one for all, or none.
  Shape per_axis(std::string_view name, int count, int64_t fallback) const;
  /// An axis of the first argument. One without axes counts as having one.
  int axis(std::string_view name = "dim", std::optional<int64_t> fallback = {}) const;
  Axes axes(std::string_view name = "dim") const;

  /// The type that PyTorch computes these arguments in, which with `floats` is never an integer.
  DType common_type(std::initializer_list<std::string_view> names, bool floats = false) const;
  /// An argument, converted.
  Tensor as(DType dtype, std::string_view name) const;
  /// "self" and "other", in their common type.
  std::array<Tensor, 2> pair(bool floats = false) const;

 private:
  const Argument& find(std::string_view name) const;
  bool is_given(const Argument& argument) const;
  Tensor tensor_of(const Argument& argument) const;
  std::vector<Tensor> items_of(const Argument& argument) const;
  Array read(const Tensor& x) const;
  Array one(std::string_view name) const;

  const Binding& binding_;
  const Call* call_;
  Tensor self_;
};

/// A constant int64 without axes, which is exact where a double would not be.
Tensor integer_constant(int64_t value);
Tensor text_constant(std::string_view text);

}  // namespace tercel::pytorch
