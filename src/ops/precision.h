#pragma once

#include <limits>

#include "tercel/functions.h"

namespace tercel::ops {

/// `x` in a float type fit for a formula of several steps, whose result is then cast back. 16-bit
/// floats would overflow or round on the way, and integers would truncate.
inline Tensor widened(const Tensor& x) {
  if (is_float(x.dtype()) && size_of(x.dtype()) >= 4) return x;
  return cast(x, size_of(x.dtype()) < 4 ? DType::f32 : DType::f64);
}

/// Any type but the narrower floats counts as f64.
inline double largest_finite(DType dtype) {
  switch (dtype) {
    case DType::f16: return 0x1.ffcp15;
    case DType::bf16: return 0x1.fep127;
    case DType::f32: return std::numeric_limits<float>::max();
    default: return std::numeric_limits<double>::max();
  }
}

}  // namespace tercel::ops
