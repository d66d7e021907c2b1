#pragma once

// The activations that the IR has no function for.

#include <cmath>

#include "tercel/functions.h"

namespace tercel::ops {

inline Tensor hard_sigmoid(const Tensor& x, double slope, double offset) {
  return clip(x * slope + offset, 0, 1);
}

/// The branch that is not taken stays finite, or its gradient would be NaN.
inline Tensor elu(const Tensor& x, double alpha) {
  return where(less_equal(x, 0), alpha * (exp(clip(x, -HUGE_VAL, 0)) - 1), x);
}

inline Tensor selu(const Tensor& x) { return 1.0507009873554805 * elu(x, 1.6732632423543772); }

inline Tensor parametric_relu(const Tensor& x, const Tensor& slope) {
  return where(less(x, 0), x * slope, x);
}

inline Tensor thresholded_relu(const Tensor& x, double threshold) {
  return where(greater(x, threshold), x, 0);
}

/// log(1 + exp(x)), without overflow. With `relu` and `abs`, its slope at 0 would be 0.
inline Tensor softplus(const Tensor& x) {
  const Tensor is_negative = less(x, 0);
  return where(is_negative, 0, x) + log1p(exp(where(is_negative, x, -x)));
}

inline Tensor softsign(const Tensor& x) { return x / (1 + abs(x)); }

}  // namespace tercel::ops
