#include <cmath>

#include "core/shapes.h"
#include "formats/openvino/operators/attributes.h"
#include "formats/openvino/operators/families.h"
#include "ops/axes.h"
#include "ops/normalization.h"
#include "ops/precision.h"

namespace tercel::openvino {
namespace {

Tensor batch_norm(const Call& call) {
  // The first version may have the image after the scale and the bias.
  const bool is_third = call.input(0).rank() == 1;
  const auto operand = [&](int index) { return call.input(is_third ? (index + 2) % 3 : index); };
  return ops::batch_norm(operand(0), operand(1), operand(2), call.input(3), call.input(4),
                         number(call, "epsilon"));
}

Tensor group_norm(const Call& call) {
  const Tensor y =
      ops::group_norm(call.input(0), integer(call, "num_groups"), number(call, "epsilon"));
  return ops::scale_channels(y, call.input(1), call.input(2));
}

Axes mean_variance_axes(const Call& call) {
  const int rank = call.input(0).rank();
  if (call.has_input(1)) return axes_input(call, 1, rank);
  const Integers listed = integers(call, "reduction_axes");
  return listed.empty() ? axis_range(is_set(call, "across_channels") ? 1 : 2, rank)
                        : distinct_axes(listed, rank);
}

Tensor mean_variance_norm(const Call& call) {
  const Tensor x = ops::widened(call.input(0));
  Axes axes = mean_variance_axes(call);
  std::ranges::sort(axes);
  const double epsilon = number(call, "eps");
  const bool is_inside =
      mode<bool>(call, "eps_mode", {{"inside_sqrt", true}, {"outside_sqrt", false}});
  Tensor y = x - mean(x, axes, true);
  if (is_set(call, "normalize_variance", true)) {
    const Tensor variance = mean(y * y, axes, true);
    y = y / (is_inside ? sqrt(variance + epsilon) : sqrt(variance) + epsilon);
  }
  return cast(y, call.input(0).dtype());
}

Tensor normalize_l2(const Call& call) {
  const Tensor x = ops::widened(call.input(0));
  const Axes axes = axes_input(call, 1, x.rank());
  if (axes.empty()) return abs(sign(call.input(0)));
  const Tensor squares = sum(x * x, axes, true);
  const double epsilon = number(call, "eps");
  const bool adds = mode<bool>(call, "eps_mode", {{"add", true}, {"max", false}});
  return cast(x / sqrt(adds ? squares + epsilon : maximum(squares, epsilon)),
              call.input(0).dtype());
}

Tensor global_response_norm(const Call& call) {
  const Tensor x = ops::widened(call.input(0));
  return cast(x / sqrt(sum(x * x, {1}, true) + number(call, "bias")), call.input(0).dtype());
}

Tensor local_response_norm(const Call& call) {
  const Tensor& x = call.input(0);
  const Axes axes = axes_input(call, 1, x.rank());
  const int64_t size = integer(call, "size");
  const double alpha = number(call, "alpha");
  const double beta = number(call, "beta");
  const double bias = number(call, "bias");
  if (size % 2 == 0) fail(ErrorCode::unsupported, "a neighbourhood of {} has no centre", size);
  if (axes == Axes{1}) return ops::local_response_norm(x, size, alpha, beta, bias);
  if (x.rank() < 3 || !std::ranges::is_permutation(axes, axis_range(2, x.rank()))) {
    fail(ErrorCode::unsupported, "it goes over the channels or over all spatial axes, not {}",
         axes);
  }
  const Tensor wide = ops::widened(x);
  const Window around = Window::filled(axes.size(), {size, 1, 1, size / 2, size / 2});
  const Tensor squares = sum_pool(wide * wide, around) * (alpha / std::pow(size, axes.size()));
  return cast(wide / pow(squares + bias, beta), x.dtype());
}

}  // namespace

Family normalization_operators() {
  return {
      {"BatchNormInference", batch_norm}, {"GRN", global_response_norm},
      {"GroupNormalization", group_norm}, {"LRN", local_response_norm},
      {"MVN", mean_variance_norm},        {"NormalizeL2", normalize_l2},
  };
}

}  // namespace tercel::openvino
