// The rules for products never divide, so they hold at zeros and to every order.

#include "core/shapes.h"
#include "gradients/table.h"
#include "graph/adjoints.h"
#include "ops/axes.h"
#include "ops/precision.h"

namespace tercel::gradients {
namespace {

/// At each position along `axis`, the product of the elements before it.
Tensor product_before(const Tensor& x, int axis) {
  return cumulative_prod(ops::pad_axis(x, axis, 1, -1, 1), axis);
}

/// At each position, the product of all the other elements along `axes`.
Tensor product_of_others(Tensor x, const Axes& axes) {
  Tensor others;
  for (const int axis : axes) {
    const Tensor along =
        product_before(x, axis) * ops::flip(product_before(ops::flip(x, axis), axis), axis);
    others = others ? others * along : along;
    x = prod(x, {axis}, true);
  }
  return others;
}

/// s[i] = terms[i] + x[i + 1] * s[i + 1] along `axis`, in steps that double in length.
Tensor backward_recurrence(Tensor terms, const Tensor& x, int axis) {
  const auto from_later = [&](const Tensor& y, int64_t distance) {
    return ops::pad_axis(y, axis, -distance, distance, 0);
  };
  Tensor factors = from_later(x, 1);
  for (int64_t distance = 1; distance < x.extent(axis); distance *= 2) {
    terms = terms + factors * from_later(terms, distance);
    factors = factors * from_later(factors, distance);
  }
  return terms;
}

}  // namespace

Gradients gradient(const kind::Cumulative& cumulative, const Step& step) {
  const int axis = cumulative.axis;
  if (cumulative.merge == Merge::add) {
    return {ops::flip(cumulative_sum(ops::flip(step.seed, axis), axis), axis)};
  }
  return {product_before(step.in[0], axis) * backward_recurrence(step.seed, step.in[0], axis)};
}

Gradients gradient(const kind::Reduce& reduce, const Step& step) {
  const Tensor& x = step.in[0];
  if (reduce.function == ReduceFunction::sum) return {broadcast_to(step.seed, x.shape())};
  if (reduce.function == ReduceFunction::prod)
    return {product_of_others(x, reduce.axes) * step.seed};
  // A 16-bit float cannot hold every count.
  const Tensor seed = ops::widened(step.seed);
  if (reduce.function == ReduceFunction::mean) {
    const int64_t count = x.size() / seed.size();
    return {broadcast_to(cast(seed / count, x.dtype()), x.shape())};
  }
  const Tensor chosen = ops::widened(attains(x, step.result));
  return {cast(chosen * (seed / sum(chosen, reduce.axes, true)), x.dtype())};
}

Gradients gradient(const kind::Softmax& attributes, const Step& step) {
  const Tensor& y = step.result;
  const Tensor& g = step.seed;
  if (attributes.logarithm) return {g - exp(y) * sum(g, {attributes.axis}, true)};
  return {y * (g - sum(y * g, {attributes.axis}, true))};
}

// Its Jacobian is symmetric.
Gradients gradient(const kind::Normalize& norm, const Step& step) {
  return {normalize_slope(step.in[0], step.seed, norm)};
}

}  // namespace tercel::gradients
