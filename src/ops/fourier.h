#pragma once

// Discrete Fourier transforms along the last axis, of any length, in O(n log n).

#include "tercel/functions.h"

namespace tercel::ops {

struct Complex {
  Tensor real;
  Tensor imaginary;  ///< No tensor if it is zero.
};

/// `x` is cut to `length`, or padded with zeros. `one_sided` keeps only the first length / 2 + 1
/// bins, of which the others are mirror images if `x` is real.
Complex fft(const Complex& x, int64_t length, bool one_sided);

Complex inverse_fft(const Complex& x, int64_t length);

/// The real signal of that `length` whose one-sided transform is `x`.
Tensor inverse_real_fft(const Complex& x, int64_t length);

/// Makes [frames, length] of the last axis, where frames start `step` apart.
Tensor frames_of(const Tensor& x, int64_t length, int64_t step);

}  // namespace tercel::ops
