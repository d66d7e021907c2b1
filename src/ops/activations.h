#pragma once

// The activations that the IR has no function for.

#include "tercel/functions.h"

namespace tercel::ops {

inline Tensor hard_sigmoid(const Tensor& x, double slope, double offset) {
  return clip(x * slope + offset, 0, 1);
}

inline Tensor elu(const Tensor& x, double alpha) {
  return where(less(x, 0), alpha * (exp(x) - 1), x);
}

inline Tensor thresholded_relu(const Tensor& x, double threshold) {
  return where(greater(x, threshold), x, 0);
}

/// log(1 + exp(x)), without overflow.
inline Tensor softplus(const Tensor& x) { return relu(x) + log1p(exp(-abs(x))); }

inline Tensor softsign(const Tensor& x) { return x / (1 + abs(x)); }

}  // namespace tercel::ops
