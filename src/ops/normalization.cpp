#include "ops/normalization.h"

#include "core/fail.h"
#include "ops/axes.h"
#include "ops/precision.h"

namespace tercel::ops {

Tensor scale_channels(const Tensor& x, const Tensor& scale, const Tensor& shift) {
  return x * along(cast(scale, x.dtype()), 1, x) + along(cast(shift, x.dtype()), 1, x);
}

Tensor batch_norm(const Tensor& x, const Tensor& scale, const Tensor& bias, const Tensor& mean,
                  const Tensor& variance, double epsilon) {
  const Tensor wide = widened(x);
  const DType dtype = wide.dtype();
  const Tensor factor = cast(scale, dtype) / sqrt(cast(variance, dtype) + epsilon);
  const Tensor shift = cast(bias, dtype) - cast(mean, dtype) * factor;
  return cast(scale_channels(wide, factor, shift), x.dtype());
}

Tensor group_norm(const Tensor& x, int64_t groups, double epsilon) {
  const Tensor grouped = split_axis(x, 1, groups);
  return reshape(layer_norm(grouped, grouped.rank() - 2, epsilon), x.shape());
}

Tensor local_response_norm(const Tensor& x, int64_t size, double alpha, double beta, double bias) {
  require(size > 0, "a neighbourhood cannot have {} channels", size);
  const Tensor wide = widened(x);
  const Window neighbours{{.size = size, .pad_before = (size - 1) / 2, .pad_after = size / 2}, {}};
  const Tensor squares = expand_dims(merge_axes(wide * wide, 2, x.rank()), 1);
  const Tensor totals = reshape(sum_pool(squares, neighbours), x.shape());
  return cast(wide / pow(totals * (alpha / static_cast<double>(size)) + bias, beta), x.dtype());
}

Tensor variance(const Tensor& x, const Axes& axes) {
  const Tensor centered = x - mean(x, axes, true);
  return mean(centered * centered, axes, true);
}

Tensor magnitude_power(const Tensor& x, double p) {
  require(p > 0, "a norm cannot have the order {}", p);
  if (p == 2) return x * x;
  return p == 1 ? abs(x) : pow(abs(x), p);
}

// Zero goes round the root, whose infinite slope there would make a norm's gradient NaN.
Tensor root(const Tensor& x, double p) {
  if (p == 1) return x;
  const Tensor is_zero = equal(x, 0);
  const Tensor others = where(is_zero, 1, x);
  return where(is_zero, 0, p == 2 ? sqrt(others) : pow(others, 1 / p));
}

Tensor norm(const Tensor& x, double p, const Axes& axes, bool keepdims) {
  return cast(root(sum(magnitude_power(widened(x), p), axes, keepdims), p), x.dtype());
}

}  // namespace tercel::ops
