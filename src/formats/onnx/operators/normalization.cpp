#include "ops/normalization.h"
#include "core/shapes.h"
#include "formats/onnx/element_types.h"
#include "formats/onnx/operators/arguments.h"
#include "formats/onnx/operators/families.h"
#include "ops/axes.h"
#include "ops/precision.h"

namespace tercel::onnx {
namespace {

float epsilon_of(const Call& call) { return call.attribute("epsilon", 1e-5F); }

std::vector<Tensor> batch_normalization(const Call& call) {
  // Without "spatial" every position has statistics of its own, as if it were a channel.
  const Shape& shape = call.input(0).shape();
  const bool per_position = shape.size() < 2 || call.input(1).rank() > 1;
  const Tensor x = per_position ? ops::merge_axes(call.input(0), 1, shape.size()) : call.input(0);
  const auto parameter = [&](int index) { return reshape(call.input(index), {-1}); };
  const auto normalized = [&](const Tensor& mean, const Tensor& variance) {
    return reshape(ops::batch_norm(x, parameter(1), parameter(2), mean, variance, epsilon_of(call)),
                   shape);
  };
  bool training = flag(call, "training_mode");
  for (int i = 1; i < call.output_count(); ++i) training |= call.wants_output(i);
  if (!training) return {normalized(parameter(3), parameter(4))};

  Axes others = axis_range(0, x.rank());
  others.erase(1);
  const Tensor batch_mean = mean(ops::widened(x), others);
  const Tensor batch_variance = reshape(ops::variance(ops::widened(x), others), batch_mean.shape());
  const auto like = [&](int index, const Tensor& statistic) {
    return reshape(cast(statistic, call.input(index).dtype()), call.input(index).shape());
  };
  const auto running = [&](int index, const Tensor& statistic) {
    const double momentum = call.attribute("momentum", 0.9F);
    return like(index,
                cast(parameter(index), statistic.dtype()) * momentum + statistic * (1 - momentum));
  };
  return {normalized(batch_mean, batch_variance), running(3, batch_mean),
          running(4, batch_variance), like(3, batch_mean), like(4, batch_variance)};
}

Tensor instance_normalization(const Call& call) {
  const Tensor& x = call.input(0);
  return ops::scale_channels(layer_norm(x, x.rank() - 2, epsilon_of(call)), call.input(1),
                             call.input(2));
}

Tensor group_normalization(const Call& call) {
  const int64_t groups = call.attribute<int64_t>("num_groups");
  const Tensor y = ops::group_norm(call.input(0), groups, epsilon_of(call));
  // Before opset 21 the scale and the bias have one entry for each group.
  const int64_t sharing = call.version() < 21 ? y.extent(1) / groups : 1;
  return ops::scale_channels(y, ops::repeat(call.input(1), 0, sharing),
                             ops::repeat(call.input(2), 0, sharing));
}

Axes normalized_axes(const Call& call) {
  return axis_range(axis_of(call, call.input(0), -1), call.input(0).rank());
}

std::vector<Tensor> layer_normalization(const Call& call) {
  const Tensor& x = call.input(0);
  const Axes axes = normalized_axes(call);
  Tensor y = layer_norm(x, axes.size(), epsilon_of(call)) * call.input(1);
  if (call.has_input(2)) y = y + call.input(2);
  if (call.output_count() == 1) return {y};
  const DType stash = dtype_from_code(call.integer("stash_type", 1));
  const Tensor wide = ops::widened(x);
  return {y, cast(mean(wide, axes, true), stash),
          cast(1 / sqrt(ops::variance(wide, axes) + epsilon_of(call)), stash)};
}

Tensor rms_normalization(const Call& call) {
  const Tensor y = rms_norm(call.input(0), normalized_axes(call).size(), epsilon_of(call));
  return cast(y, call.input(1).dtype()) * call.input(1);
}

Tensor lp_normalization(const Call& call) {
  const Tensor x = ops::widened(call.input(0));
  const auto p = static_cast<double>(call.integer("p", 2));
  const Tensor norm = ops::norm(x, p, {axis_of(call, x, -1)}, true);
  return cast(x / where(equal(norm, 0), 1, norm), call.input(0).dtype());
}

Tensor mean_variance_normalization(const Call& call) {
  const Tensor x = ops::widened(call.input(0));
  const Axes axes = distinct_axes(call.attribute("axes", Integers{0, 2, 3}), x.rank());
  return cast((x - mean(x, axes, true)) / (sqrt(ops::variance(x, axes)) + 1e-9),
              call.input(0).dtype());
}

Tensor local_response_normalization(const Call& call) {
  return ops::local_response_norm(call.input(0), call.attribute<int64_t>("size"),
                                  call.attribute("alpha", 1e-4F), call.attribute("beta", 0.75F),
                                  call.attribute("bias", 1.0F));
}

}  // namespace

Family normalization_operators() {
  return {
      {"BatchNormalization", batch_normalization},
      {"GroupNormalization", group_normalization},
      {"InstanceNormalization", instance_normalization},
      {"LayerNormalization", layer_normalization},
      {"LpNormalization", lp_normalization},
      {"LRN", local_response_normalization},
      {"MeanVarianceNormalization", mean_variance_normalization},
      {"RMSNormalization", rms_normalization},
  };
}

}  // namespace tercel::onnx
