#include "ops/normalization.h"

#include <limits>

#include "core/fail.h"
#include "core/shapes.h"
#include "ops/axes.h"
#include "ops/precision.h"
#include "tercel/nn_functions.h"

namespace tercel::nn {
namespace {

void check_last_axes(const Tensor& x, const Shape& shape) {
  require(x.rank() >= shape.size() && x.shape().range(x.rank() - shape.size(), x.rank()) == shape,
          "a norm over {} cannot take an input of shape {}", shape, x.shape());
}

Tensor affine(Tensor x, const Tensor& weight, const Tensor& bias, const Shape& shape) {
  for (const Tensor& parameter : {weight, bias}) {
    if (!parameter) continue;
    require(parameter.shape() == shape, "a norm over {} cannot have parameters of shape {}", shape,
            parameter.shape());
  }
  if (weight) x = x * weight;
  return bias ? x + bias : x;
}

/// No tensor stays so.
Tensor by_channel(const Tensor& list, const Tensor& x) {
  return list ? ops::along(cast(list, x.dtype()), 1, x) : Tensor();
}

}  // namespace

Tensor layer_norm(const Tensor& x, const Shape& shape, const Tensor& weight, const Tensor& bias,
                  double epsilon) {
  check_last_axes(x, shape);
  return affine(tercel::layer_norm(x, shape.size(), epsilon), weight, bias, shape);
}

Tensor rms_norm(const Tensor& x, const Shape& shape, const Tensor& weight,
                std::optional<double> epsilon) {
  check_last_axes(x, shape);
  const double spacing = x.dtype() == DType::f64 ? std::numeric_limits<double>::epsilon()
                                                 : std::numeric_limits<float>::epsilon();
  return affine(tercel::rms_norm(x, shape.size(), epsilon.value_or(spacing)), weight, {}, shape);
}

Tensor group_norm(const Tensor& x, int64_t groups, const Tensor& weight, const Tensor& bias,
                  double epsilon) {
  Tensor y = ops::group_norm(x, groups, epsilon);
  if (weight) y = y * by_channel(weight, x);
  return bias ? y + by_channel(bias, x) : y;
}

Moments batch_moments(const Tensor& x) {
  require(x.rank() >= 2, "expected [batch, channels, ...], not {}", x.shape());
  Axes axes = axis_range(0, x.rank());
  axes.erase(1);
  const Tensor wide = ops::widened(x);
  const Tensor average = mean(wide, axes);
  const Tensor centered = wide - by_channel(average, wide);
  return {average, mean(centered * centered, axes)};
}

// The mean is taken off first. Folded into the bias, it would cancel against the rest in the sums
// that the gradients take.
Tensor batch_norm(const Tensor& x, const Moments& moments, const Tensor& weight, const Tensor& bias,
                  double epsilon) {
  require(is_float(x.dtype()), "normalization takes floats, not {}", x.dtype());
  const Tensor wide = ops::widened(x);
  const Tensor deviation = sqrt(by_channel(moments.variance, wide) + epsilon);
  const Tensor factor = (weight ? Operand(by_channel(weight, wide)) : 1.0) / deviation;
  const Tensor y = (wide - by_channel(moments.mean, wide)) * factor;
  return cast(bias ? y + by_channel(bias, wide) : y, x.dtype());
}

}  // namespace tercel::nn
