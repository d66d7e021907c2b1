#include "ops/quantization.h"

#include "core/fail.h"
#include "core/shapes.h"
#include "ops/precision.h"

namespace tercel::ops {
namespace {

/// Rounds `steps`, moves it by the zero point, and saturates.
Tensor to_integers(const Tensor& steps, const Tensor& zero_point, DType dtype) {
  require(is_integer(dtype), "quantization gives integers, not {}", dtype);
  const Tensor whole = round(widened(steps));
  return cast(zero_point ? whole + cast(zero_point, whole.dtype()) : whole, dtype);
}

Tensor minus_zero_point(const Tensor& x, const Tensor& zero_point, DType dtype) {
  require(is_integer(x.dtype()), "a quantized tensor holds integers, not {}", x.dtype());
  if (!zero_point) return cast(x, dtype);
  require(zero_point.dtype() == x.dtype() && broadcasts_to(zero_point.shape(), x.shape()),
          "a zero point of {} {} does not fit {} {}", zero_point.dtype(), zero_point.shape(),
          x.dtype(), x.shape());
  return cast(x, dtype) - cast(zero_point, dtype);
}

}  // namespace

Tensor quantize(const Tensor& x, const Quantization& quantization, DType dtype) {
  return to_integers(x / cast(quantization.scale, x.dtype()), quantization.zero_point, dtype);
}

Tensor dequantize(const Tensor& x, const Quantization& quantization) {
  const Tensor scale = widened(quantization.scale);
  return cast(minus_zero_point(x, quantization.zero_point, scale.dtype()) * scale,
              quantization.scale.dtype());
}

Quantization fit_uint8(const Tensor& x) {
  const Axes all = axis_range(0, x.rank());
  const Tensor low = minimum(min(x, all), 0);
  const Tensor high = maximum(max(x, all), 0);
  const Tensor scale = where(equal(low, high), 1, (high - low) / 255);
  return {scale, to_integers(-low / scale, {}, DType::u8)};
}

Tensor centered(const Tensor& x, const Tensor& zero_point) {
  return minus_zero_point(x, zero_point, DType::i32);
}

Tensor requantize(const Tensor& sums, const Tensor& scale, const Quantization& result) {
  const Tensor factor = scale / cast(result.scale, scale.dtype());
  return to_integers(cast(sums, factor.dtype()) * factor, result.zero_point,
                     result.zero_point.dtype());
}

}  // namespace tercel::ops
