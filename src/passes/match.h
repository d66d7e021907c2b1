#pragma once

// Questions that rules and fusion ask about nodes.

#include <optional>

#include "graph/node.h"

namespace tercel {

/// The value of a float constant that has one element.
std::optional<double> scalar_value(const Tensor& x);

/// Whether `x` is a constant, all of whose elements are `value`.
bool is_uniformly(const Tensor& x, double value);

/// The operands of a commutative function, told apart.
struct Sides {
  Tensor chosen;
  Tensor other;
};

/// The operands of `x`, if it is `function` and `choose` accepts one of them.
template <class Predicate>
std::optional<Sides> sides_of(const Tensor& x, BinaryFunction function, const Predicate& choose) {
  if (!is(x, function)) return std::nullopt;
  if (choose(input_of(x, 0))) return Sides{input_of(x, 0), input_of(x, 1)};
  if (choose(input_of(x, 1))) return Sides{input_of(x, 1), input_of(x, 0)};
  return std::nullopt;
}

/// `x` as `factor * base`, with all scalar multipliers and divisors taken out of `base`.
struct Scaled {
  Tensor base;
  double factor = 1;
};
Scaled without_scalar_factors(const Tensor& x);

/// Whether a convolution is a plain matmul over the channels of each pixel.
bool is_pointwise(const kind::Conv& conv);

/// The axis along which a matmul or a convolution lays out its output features.
int feature_axis(const Tensor& layer);

/// Whether `operand`, broadcast to `layer`, varies along its feature axis at most.
bool is_per_feature(const Tensor& operand, const Tensor& layer);

}  // namespace tercel
