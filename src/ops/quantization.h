#pragma once

// Linear quantization: a number is (integer - zero point) * scale. Scales and zero points broadcast
// against the tensor that they describe, and a zero point that is left out is 0.

#include "tercel/functions.h"

namespace tercel::ops {

struct Quantization {
  Tensor scale;
  Tensor zero_point;
};

/// Divides in the type of `x`, and rounds halves to even. `dtype` is an integer, which always
/// saturates, or a minute float.
Tensor quantize(const Tensor& x, const Quantization& quantization, DType dtype,
                bool saturates = true);

/// Gives the scale's type.
Tensor dequantize(const Tensor& x, const Quantization& quantization);

/// The uint8 quantization whose range just holds zero and all of `x`.
Quantization fit_uint8(const Tensor& x);
/// One for all of `axes` at each position of the others. The axes stay.
Quantization fit_uint8(const Tensor& x, const Axes& axes);

/// x - zero_point as int32, on which products are exact.
Tensor centered(const Tensor& x, const Tensor& zero_point);

/// Quantizes int32 sums of products, each unit of which stands for `scale`.
Tensor requantize(const Tensor& sums, const Tensor& scale, const Quantization& result);

/// Rounds `x` to one of 2^`bits` even steps, or one fewer if `narrow`, over a range that is moved
/// from
/// [`low`, `high`] until 0 is one of them.
Tensor fake_quantize(const Tensor& x, const Tensor& low, const Tensor& high, int64_t bits,
                     bool narrow);

inline Tensor round_half_away(const Tensor& x) { return sign(x) * floor(abs(x) + 0.5); }

}  // namespace tercel::ops
