// Products and normalization.

#include "core/shapes.h"
#include "formats/common_operators.h"
#include "formats/tensorflow/operators/arguments.h"
#include "formats/tensorflow/operators/families.h"
#include "ops/determinant.h"
#include "ops/images.h"
#include "ops/normalization.h"
#include "ops/precision.h"

namespace tercel::tensorflow {
namespace {

Tensor matrices(const Call& call, int input, std::string_view transposes) {
  const Tensor& x = call.input(input);
  require(x.rank() >= 2, "it takes matrices");
  const Tensor typed = cast(x, type_attribute(call, "Tout", x.dtype()));
  return flag(call, transposes) ? matrix_transpose(typed) : typed;
}

Tensor product(const Call& call) {
  return matmul(matrices(call, 0, "transpose_a"), matrices(call, 1, "transpose_b"));
}
Tensor batched_product(const Call& call) {
  return matmul(matrices(call, 0, "adj_x"), matrices(call, 1, "adj_y"));
}

int channel_axis(const Call& call) {
  return resolve_axis(has_channels_first(call) ? 1 : -1, call.input(0).rank());
}

Tensor per_channel(const Call& call, int input) {
  return ops::along(call.input(input), channel_axis(call), call.input(0));
}

Tensor add_bias(const Call& call) { return call.input(0) + per_channel(call, 1); }

std::vector<Tensor> batch_norm(const Call& call) {
  const Tensor& x = call.input(0);
  const Tensor wide = ops::widened(x);
  const double epsilon = call.attribute("epsilon", 1e-4F);
  if (!flag(call, "is_training", true)) {
    const Tensor factor = per_channel(call, 1) / sqrt(per_channel(call, 4) + epsilon);
    const Tensor y = wide * factor + (per_channel(call, 2) - per_channel(call, 3) * factor);
    return {cast(y, x.dtype()), call.input(3), call.input(4)};
  }
  // Keras 2 writes a layer normalization this way.
  Axes axes = axis_range(0, x.rank());
  axes.erase(channel_axis(call));
  const Tensor center = mean(wide, axes, true);
  const Tensor variance = ops::variance(wide, axes);
  const Tensor y =
      (wide - center) / sqrt(variance + epsilon) * per_channel(call, 1) + per_channel(call, 2);
  const double weight = call.attribute("exponential_avg_factor", 1.0F);
  const auto updated = [&](int input, const Tensor& statistic) {
    const Tensor latest = reshape(statistic, {statistic.size()});
    return weight == 1 ? latest : call.input(input) * (1 - weight) + latest * weight;
  };
  const auto count = static_cast<double>(element_count(permuted(x.shape(), axes)));
  return {cast(y, x.dtype()), updated(3, center),
          updated(4, variance * (count / std::max(count - 1, 1.0)))};
}

/// The one of the first frozen models.
Tensor global_batch_norm(const Call& call) {
  Tensor factor = 1 / sqrt(call.input(2) + call.attribute<float>("variance_epsilon"));
  if (flag(call, "scale_after_normalization")) factor = factor * call.input(4);
  return call.input(0) * factor + (call.input(3) - call.input(1) * factor);
}

Tensor local_response_norm(const Call& call) {
  const Tensor x = ops::channels_first(call.input(0));
  const int64_t size =
      2 * std::clamp<int64_t>(call.integer("depth_radius", 5), -1, x.extent(1)) + 1;
  const double alpha = call.attribute("alpha", 1.0F) * static_cast<double>(size);
  return ops::channels_last(ops::local_response_norm(x, size, alpha, call.attribute("beta", 0.5F),
                                                     call.attribute("bias", 1.0F)));
}

}  // namespace

Family layer_operators() {
  return {
      {"BatchMatMul", batched_product},
      {"BatchMatMulV2", batched_product},
      {"BatchMatMulV3", batched_product},
      {"BatchNormWithGlobalNormalization", global_batch_norm},
      {"BiasAdd", add_bias},
      {"BiasAddV1", add_bias},
      {"Einsum", sum_by_equation},
      {"FusedBatchNorm", batch_norm},
      {"FusedBatchNormV2", batch_norm},
      {"FusedBatchNormV3", batch_norm},
      {"LRN", local_response_norm},
      {"MatMul", product},
      {"MatrixDeterminant", unary<ops::determinant>},
  };
}

}  // namespace tercel::tensorflow
