#pragma once

#include "tercel/functions.h"

namespace tercel::ops {

/// `x` in a float type fit for a formula of several steps, whose result is then cast back. 16-bit
/// floats would overflow or round on the way, and integers would truncate.
inline Tensor widened(const Tensor& x) {
  if (is_float(x.dtype()) && size_of(x.dtype()) >= 4) return x;
  return cast(x, size_of(x.dtype()) < 4 ? DType::f32 : DType::f64);
}

}  // namespace tercel::ops
