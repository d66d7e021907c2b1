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

}  // namespace

// d / sqrt(mean(d * d) + epsilon), where d may be y - mean(y)
Tensor fuse_normalization(const Tensor& x, const Context&) {
  const std::optional<Sides> quotient = over_root(x);
  if (!quotient || x.dtype() != DType::f32) return {};
  const Tensor& d = quotient->other;
  const auto radicand = sides_of(quotient->chosen, BinaryFunction::add, scalar_value);
  if (!radicand || d.shape() != x.shape()) return {};
  const kind::Reduce* average = as_reduction(radicand->other, ReduceFunction::mean);
  if (average == nullptr) return {};
  const Tensor& square = input_of(radicand->other);
  if (!is(square, BinaryFunction::multiply)) return {};
  if (!same(input_of(square, 0), d) || !same(input_of(square, 1), d)) return {};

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
