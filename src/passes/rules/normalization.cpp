#include "passes/layout.h"
#include "passes/match.h"
#include "passes/rules/rules.h"
#include "tercel/functions.h"

namespace tercel::rules {
namespace {

const kind::Reduce* as_reduction(const Tensor& x, ReduceFunction function) {
  const auto* reduce = as<kind::Reduce>(x);
  return reduce != nullptr && reduce->function == function ? reduce : nullptr;
}

/// Whether `x` is `y - reduction(y)` over `axes`.
bool subtracts_own(const Tensor& x, ReduceFunction function, const Axes& axes) {
  if (!is(x, BinaryFunction::subtract)) return false;
  const kind::Reduce* reduce = as_reduction(input_of(x, 1), function);
  return reduce != nullptr && reduce->axes == axes && same(input_of(input_of(x, 1)), input_of(x));
}

/// `y`, if `x` is 1 / sqrt(y).
Tensor inverse_root_of(const Tensor& x) {
  if (is(x, BinaryFunction::pow) && scalar_value(input_of(x, 1)) == -0.5) return input_of(x);
  const bool is_reciprocal = is(x, BinaryFunction::divide) && scalar_value(input_of(x)) == 1;
  if (is_reciprocal && is(input_of(x, 1), UnaryFunction::sqrt)) return input_of(input_of(x, 1));
  return {};
}

/// {y, numerator}, if `x` is numerator / sqrt(y).
std::optional<Sides> over_root(const Tensor& x) {
  if (is(x, BinaryFunction::divide) && is(input_of(x, 1), UnaryFunction::sqrt)) {
    return Sides{input_of(input_of(x, 1)), input_of(x)};
  }
  const auto is_inverse_root = [](const Tensor& y) {
    return static_cast<bool>(inverse_root_of(y));
  };
  std::optional<Sides> sides = sides_of(x, BinaryFunction::multiply, is_inverse_root);
  if (sides) sides->chosen = inverse_root_of(sides->chosen);
  return sides;
}

/// `y`, if `x` is y * y.
Tensor root_of_square(const Tensor& x) {
  return is(x, BinaryFunction::multiply) && same(input_of(x), input_of(x, 1)) ? input_of(x)
                                                                              : Tensor();
}

/// `y`, if `x` is mean(y * y).
Tensor root_of_mean_square(const Tensor& x) {
  return as_reduction(x, ReduceFunction::mean) != nullptr ? root_of_square(input_of(x)) : Tensor();
}

/// `d * factor`, as a normalization and then a gain, if `factor` is an inverse root times that.
Tensor normalized_then_scaled(const Tensor& d, const Tensor& factor, const Context& context) {
  const auto gained = sides_of(factor, BinaryFunction::multiply, is_constant);
  const Tensor& inverse_root = gained ? gained->other : factor;
  if (!inverse_root_of(inverse_root)) return {};
  const Tensor normalized = fuse_normalization(d * inverse_root, context);
  return normalized && gained ? normalized * gained->chosen : normalized;
}

/// offset - center * factor. The offset may be absent.
struct Shift {
  Tensor center;
  Tensor offset;
};

std::optional<Shift> as_shift(const Tensor& x, const Tensor& factor) {
  const auto times_factor = [&](const Tensor& y) {
    return sides_of(y, BinaryFunction::multiply, [&](const Tensor& z) { return same(z, factor); });
  };
  if (is(x, BinaryFunction::subtract)) {
    const auto product = times_factor(input_of(x, 1));
    return product ? std::optional(Shift{product->other, input_of(x)}) : std::nullopt;
  }
  const auto sum = sides_of(x, BinaryFunction::add, is_constant);
  const auto product = times_factor(sum ? sum->other : x);
  if (!product || !is(product->other, UnaryFunction::negative)) return {};
  return Shift{input_of(product->other), sum ? sum->chosen : Tensor()};
}

}  // namespace

// Keras has max(mean(y * y) - mean(y)^2, 0), where y may be centered already.
Tensor plain_variance(const Tensor& x, const Context&) {
  if (x.dtype() != DType::f32 || inputs_of(x).empty()) return {};
  const Tensor y = root_of_mean_square(input_of(x));
  if (!y) return {};
  if (is(x, UnaryFunction::clip)) return same(x, relu(input_of(x))) ? input_of(x) : Tensor();
  const Axes& axes = as<kind::Reduce>(input_of(x))->axes;
  const Tensor center = is(x, BinaryFunction::subtract) ? root_of_square(input_of(x, 1)) : Tensor();
  if (!center || !same(center, mean(y, axes, true))) return {};
  const Tensor d = subtracts_own(y, ReduceFunction::mean, axes) ? y : y - center;
  return mean(d * d, axes, true);
}

// TensorFlow first makes f = gain / sqrt(...), and then d * f or y * f + (offset - mean(y) * f).
Tensor normalize_before_gain(const Tensor& x, const Context& context) {
  const bool adds = is(x, BinaryFunction::add);
  const Tensor& product = adds ? input_of(x) : x;
  if (x.dtype() != DType::f32 || !is(product, BinaryFunction::multiply)) return {};
  const Tensor& factor = input_of(product, 1);
  if (!adds) {
    return inverse_root_of(factor) ? Tensor()
                                   : normalized_then_scaled(input_of(x), factor, context);
  }
  const std::optional<Shift> shift = as_shift(input_of(x, 1), factor);
  if (!shift) return {};
  const Tensor y = normalized_then_scaled(input_of(product) - shift->center, factor, context);
  return y && shift->offset ? y + shift->offset : y;
}

// d / sqrt(mean(d * d) + epsilon), where d may be y - mean(y)
Tensor fuse_normalization(const Tensor& x, const Context&) {
  const std::optional<Sides> quotient = over_root(x);
  if (!quotient || x.dtype() != DType::f32) return {};
  const Tensor& d = quotient->other;
  const auto radicand = sides_of(quotient->chosen, BinaryFunction::add, scalar_value);
  if (!radicand || d.shape() != x.shape()) return {};
  const kind::Reduce* average = as_reduction(radicand->other, ReduceFunction::mean);
  if (average == nullptr) return {};
  if (const Tensor root = root_of_square(input_of(radicand->other)); !root || !same(root, d))
    return {};

  // The kind normalizes the last axes, so the reduced ones go there and back.
  const Axes order = with_innermost(axis_range(0, x.rank()), average->axes);
  const double epsilon = scalar_value(radicand->chosen).value_or(0);
  const int count = average->axes.size();
  const Tensor normalized = subtracts_own(d, ReduceFunction::mean, average->axes)
                                ? layer_norm(permute_dims(input_of(d), order), count, epsilon)
                                : rms_norm(permute_dims(d, order), count, epsilon);
  return permute_dims(normalized, inverse_of(order));
}

// e / sum(e), where e = exp(y - max(y))
Tensor fuse_softmax(const Tensor& x, const Context&) {
  if (!is(x, BinaryFunction::divide) || !is(input_of(x), UnaryFunction::exp)) return {};
  const Tensor& powers = input_of(x);
  const kind::Reduce* total = as_reduction(input_of(x, 1), ReduceFunction::sum);
  if (total == nullptr || total->axes.size() != 1) return {};
  if (!same(input_of(input_of(x, 1)), powers)) return {};
  if (!subtracts_own(input_of(powers), ReduceFunction::max, total->axes)) return {};
  return softmax(input_of(input_of(powers)), total->axes[0]);
}

}  // namespace tercel::rules
