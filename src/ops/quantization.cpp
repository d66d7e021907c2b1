#include "ops/quantization.h"

#include "core/fail.h"
#include "core/minute.h"
#include "core/shapes.h"
#include "graph/quantized.h"
#include "ops/casts.h"
#include "ops/precision.h"

namespace tercel::ops {
namespace {

void expect_quantized(DType dtype) {
  require(is_integer(dtype) || is_minute(dtype), "{} is not a quantized type", dtype);
}

void check_zero_point(const Tensor& x, const Tensor& zero_point) {
  expect_quantized(x.dtype());
  if (!zero_point) return;
  require(zero_point.dtype() == x.dtype() && broadcasts_to(zero_point.shape(), x.shape()),
          "a zero point of {} {} does not fit {} {}", zero_point.dtype(), zero_point.shape(),
          x.dtype(), x.shape());
}

Tensor minus_zero_point(const Tensor& x, const Tensor& zero_point, DType dtype) {
  check_zero_point(x, zero_point);
  return zero_point ? cast(x, dtype) - cast(zero_point, dtype) : cast(x, dtype);
}

Tensor or_zero(const Tensor& zero_point, DType dtype) {
  return zero_point ? cast(zero_point, dtype) : scalar(dtype, 0);
}

Quantization fit_uint8_over(const Tensor& x, const Axes& axes, bool keepdims) {
  const Tensor low = minimum(min(x, axes, keepdims), 0);
  const Tensor high = maximum(max(x, axes, keepdims), 0);
  const Tensor scale = where(equal(low, high), 1, (high - low) / 255);
  return {scale, quantize(-low, {scale}, DType::u8)};
}

}  // namespace

Tensor quantize(const Tensor& x, const Quantization& quantization, DType dtype, bool saturates) {
  expect_quantized(dtype);
  const Tensor scale = cast(quantization.scale, x.dtype());
  if (is_byte(dtype) && x.dtype() == DType::f32) {
    return quantize_bytes(x, scale, or_zero(quantization.zero_point, dtype));
  }
  const bool is_whole = is_integer(dtype) || is_minute_integer(dtype);
  Tensor steps = widened(x / scale);
  if (is_whole) steps = round(steps);
  if (quantization.zero_point) steps = steps + cast(quantization.zero_point, steps.dtype());
  return is_minute(dtype) && (saturates || is_whole) ? saturated(steps, dtype) : cast(steps, dtype);
}

Tensor dequantize(const Tensor& x, const Quantization& quantization) {
  const auto& [stated_scale, zero_point] = quantization;
  check_zero_point(x, zero_point);
  // As bytes, they suit the kernels for integer layers.
  if (is_minute_integer(x.dtype())) {
    return dequantize(cast(x, DType::i8), {stated_scale, or_zero(zero_point, DType::i8)});
  }
  const Tensor scale = widened(stated_scale);
  const Tensor wide = is_byte(x.dtype()) && scale.dtype() == DType::f32
                          ? dequantize_bytes(x, scale, or_zero(zero_point, x.dtype()))
                          : minus_zero_point(x, zero_point, scale.dtype()) * scale;
  return cast(wide, stated_scale.dtype());
}

Quantization fit_uint8(const Tensor& x) {
  return fit_uint8_over(x, axis_range(0, x.rank()), false);
}
Quantization fit_uint8(const Tensor& x, const Axes& axes) { return fit_uint8_over(x, axes, true); }

Tensor centered(const Tensor& x, const Tensor& zero_point) {
  return minus_zero_point(x, zero_point, DType::i32);
}

Tensor requantize(const Tensor& sums, const Tensor& scale, const Quantization& result) {
  return quantize(cast(sums, scale.dtype()) * scale, result, result.zero_point.dtype());
}

Tensor fake_quantize(const Tensor& x, const Tensor& low, const Tensor& high, int64_t bits,
                     bool narrow) {
  require(bits >= 2 && bits <= 16, "it cannot round to {} bits", bits);
  const double first = narrow ? 1 : 0;
  const double last = (1 << bits) - 1;

  const Tensor step = (high - low) / (last - first);
  const Tensor zero = round_half_away(clip(first - low / step, first, last));
  const Tensor lowest = (first - zero) * step;
  const Tensor clamped = maximum(minimum(x, (last - zero) * step), lowest);
  const Tensor y = floor((clamped - lowest) * (1 / step) + 0.5) * step + lowest;
  return where(bitwise_and(equal(low, 0), equal(high, 0)), 0, y);
}

}  // namespace tercel::ops
