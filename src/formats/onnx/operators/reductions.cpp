#include <limits>

#include "core/shapes.h"
#include "formats/onnx/operators/arguments.h"
#include "formats/onnx/operators/families.h"
#include "ops/axes.h"
#include "ops/indexing.h"
#include "ops/normalization.h"
#include "ops/precision.h"
#include "ops/reductions.h"

namespace tercel::onnx {
namespace {

template <Tensor (*function)(const Tensor&, const Axes&, bool)>
Tensor reduce(const Call& call) {
  const Tensor& x = call.input(0);
  Axes axes;
  for (const int64_t axis : optional_list(call, "axes", 1).value_or(Integers{})) {
    axes.push_back(resolve_axis(axis, x.rank()));
  }
  if (axes.empty() && !flag(call, "noop_with_empty_axes")) axes = axis_range(0, x.rank());
  return function(x, axes, flag(call, "keepdims", true));
}

Tensor sum_of_magnitudes(const Tensor& x, const Axes& axes, bool keepdims) {
  return sum(abs(x), axes, keepdims);
}

Tensor sum_of_squares(const Tensor& x, const Axes& axes, bool keepdims) {
  return sum(x * x, axes, keepdims);
}

Tensor euclidean_norm(const Tensor& x, const Axes& axes, bool keepdims) {
  return ops::norm(x, 2, axes, keepdims);
}

Tensor log_sum(const Tensor& x, const Axes& axes, bool keepdims) {
  return cast(log(sum(ops::widened(x), axes, keepdims)), x.dtype());
}

Tensor log_sum_exp(const Tensor& x, const Axes& axes, bool keepdims) {
  const Tensor wide = ops::widened(x);
  const Tensor largest = max(wide, axes, true);
  const Tensor finite = less(abs(largest), std::numeric_limits<double>::infinity());
  const Tensor shift = where(finite, largest, 0);
  const Tensor rest = log_sum(exp(wide - shift), axes, keepdims);
  return cast(rest + reshape(shift, rest.shape()), x.dtype());
}

template <bool largest>
Tensor position_of_extreme(const Call& call) {
  const Tensor& x = call.input(0);
  const int axis = axis_of(call, x, 0);
  const auto first_in = [&](const Tensor& y) { return ops::position_of_extreme(y, axis, largest); };
  const Tensor position = flag(call, "select_last_index")
                              ? x.extent(axis) - 1 - first_in(ops::flip(x, axis))
                              : first_in(x);
  return flag(call, "keepdims", true) ? position : squeeze(position, axis);
}

std::vector<Tensor> top_k(const Call& call) {
  const Tensor& x = call.input(0);
  const int axis = axis_of(call, x, -1);
  const int64_t k = call.version() < 10 ? call.attribute<int64_t>("k") : integer_input(call, 1);
  const Tensor positions = argsort(x, axis, k, flag(call, "largest", true));
  return {ops::take_along_axis(x, positions, axis), positions};
}

template <Tensor (*function)(const Tensor&, int64_t, const ops::Running&)>
Tensor running(const Call& call) {
  return function(call.input(0), integer_input(call, 1),
                  {.exclusive = flag(call, "exclusive"), .reverse = flag(call, "reverse")});
}

}  // namespace

Family reduction_operators() {
  return {
      {"ArgMax", position_of_extreme<true>},
      {"ArgMin", position_of_extreme<false>},
      {"CumProd", running<ops::running_product>},
      {"CumSum", running<ops::running_sum>},
      {"ReduceL1", reduce<sum_of_magnitudes>},
      {"ReduceL2", reduce<euclidean_norm>},
      {"ReduceLogSum", reduce<log_sum>},
      {"ReduceLogSumExp", reduce<log_sum_exp>},
      {"ReduceMax", reduce<max>},
      {"ReduceMean", reduce<mean>},
      {"ReduceMin", reduce<min>},
      {"ReduceProd", reduce<prod>},
      {"ReduceSum", reduce<sum>},
      {"ReduceSumSquare", reduce<sum_of_squares>},
      {"TopK", top_k},
  };
}

}  // namespace tercel::onnx
