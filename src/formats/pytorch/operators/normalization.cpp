#include "ops/normalization.h"

#include "formats/pytorch/operators/common.h"
#include "ops/precision.h"

namespace tercel::pytorch {
namespace {

Tensor affine(Tensor y, const Tensor& weight, const Tensor& bias) {
  if (weight) y = y * cast(weight, y.dtype());
  return bias ? y + cast(bias, y.dtype()) : y;
}

Tensor affine_channels(Args a, const Tensor& y) {
  const auto by_channel = [&](std::string_view name) {
    return a.has(name) ? ops::along(a.tensor(name), 1, y) : Tensor();
  };
  return affine(y, by_channel("weight"), by_channel("bias"));
}

Tensor with_statistics(Args a, const Tensor& mean, const Tensor& variance) {
  const auto parameter = [&](std::string_view name, double otherwise) {
    return a.has(name) ? a.tensor(name) : scalar(mean.dtype(), otherwise);
  };
  return ops::batch_norm(a.self(), parameter("weight", 1), parameter("bias", 0), mean, variance,
                         a.real("eps"));
}

Tensor with_running_statistics(Args a) {
  return with_statistics(a, a.tensor("running_mean"), a.tensor("running_var"));
}

Tensor batch_norm(Args a) {
  if (!a.flag("training")) return with_running_statistics(a);
  const Tensor x = ops::widened(a.self());
  Axes others = axis_range(0, x.rank());
  others.erase(resolve_axis(1, x.rank()));
  return with_statistics(a, mean(x, others), flattened(ops::variance(x, others)));
}

Tensor instance_norm(Args a) {
  if (!a.flag("use_input_stats")) return with_running_statistics(a);
  return affine_channels(a, layer_norm(a.self(), a.self().rank() - 2, a.real("eps")));
}

Tensor group_norm(Args a) {
  return affine_channels(a,
                         ops::group_norm(a.self(), a.integer("num_groups"), a.real("eps", 1e-5)));
}

int normalized_axes(Args a) {
  const Shape shape = a.self().shape();
  const Shape tail = a.shape("normalized_shape");
  require(
      tail.size() <= shape.size() && tail == shape.range(shape.size() - tail.size(), shape.size()),
      "{} does not end in {}", shape, tail);
  return tail.size();
}

Tensor layer_norm_of(Args a) {
  return affine_layer_norm(a.self(), normalized_axes(a), a.optional("weight"), a.optional("bias"),
                           a.real("eps", 1e-5));
}

Tensor rms_norm_of(Args a) {
  const Tensor x = a.self();
  const double usual = x.dtype() == DType::f64 ? 0x1p-52 : 0x1p-23;
  return affine(rms_norm(x, normalized_axes(a), a.real("eps", usual)), a.optional("weight"), {});
}

/// The statistics that follow the result serve only the backward pass.
template <Row::One function>
Tensors alone(Args a) {
  return {function(a)};
}

Tensor weight_norm(Args a) {
  const Tensor direction = a.self();
  Axes others = axis_range(0, direction.rank());
  if (a.integer("dim", 0) != -1) others.erase(resolve_axis(a.integer("dim", 0), direction.rank()));
  return direction * (a.tensor("g") / ops::norm(direction, 2, others, true));
}

}  // namespace

Tensor affine_layer_norm(const Tensor& x, int axes, const Tensor& weight, const Tensor& bias,
                         double epsilon) {
  return affine(layer_norm(x, axes, epsilon), weight, bias);
}

Rows normalization_rows() {
  constexpr std::string_view of_batch =
      "input, weight, bias, running_mean, running_var, training, momentum, eps, cudnn_enabled";
  constexpr std::string_view of_layer = "input, normalized_shape, weight, bias, eps, cudnn_enable";
  constexpr std::string_view of_squares = "input, normalized_shape, weight, eps";
  return {
      {"batch_norm", of_batch, batch_norm},
      {"_native_batch_norm_legit", "input, weight, bias, training:bool, momentum, eps",
       alone<batch_norm>, Gives::triple},
      {"native_batch_norm _native_batch_norm_legit", of_batch, alone<batch_norm>, Gives::triple},
      {"_native_batch_norm_legit_no_training",
       "input, weight, bias, running_mean, running_var, momentum, eps", alone<batch_norm>,
       Gives::triple},
      {"instance_norm",
       "input, weight, bias, running_mean, running_var, use_input_stats, momentum, eps, "
       "cudnn_enabled",
       instance_norm},
      {"group_norm", "input, num_groups, weight, bias, eps, cudnn_enabled", group_norm},
      {"native_group_norm", "input, weight, bias, N, C, HxW, num_groups, eps", alone<group_norm>,
       Gives::triple},
      {"layer_norm", of_layer, layer_norm_of},
      {"native_layer_norm", of_layer, alone<layer_norm_of>, Gives::triple},
      {"rms_norm", of_squares, rms_norm_of},
      {"_fused_rms_norm", of_squares, alone<rms_norm_of>, Gives::pair},
      {"_weight_norm", "v, g, dim", weight_norm},
      {"_weight_norm_interface", "v, g, dim", alone<weight_norm>, Gives::pair},
  };
}

}  // namespace tercel::pytorch
