#include <utility>

#include "core/fail.h"
#include "core/shapes.h"
#include "graph/labels.h"
#include "graph/tracking.h"
#include "tercel/functions.h"

namespace tercel {
namespace {

Tensor reduce(ReduceFunction function, const Tensor& x, const Axes& axes, bool keepdims) {
  require(x.dtype() != DType::boolean || function >= ReduceFunction::max,
          "{} takes numbers, not bool", name_of(function));
  require(x.dtype() <= DType::boolean, "{} does not take {}", name_of(function), x.dtype());
  auto listed = PerAxis<bool>::filled(x.rank(), false);
  for (const int axis : axes) listed[resolve_axis(axis, x.rank())] = true;

  Axes reduced;
  Shape with_ones = x.shape();
  Shape without;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (!listed[axis]) {
      without.push_back(x.shape()[axis]);
    } else if (std::exchange(with_ones[axis], 1) != 1) {
      reduced.push_back(axis);
    }
  }
  const Tensor result = reduced.empty()
                            ? unchanged(x)
                            : make_node(kind::Reduce{function, reduced}, {x}, x.dtype(), with_ones);
  return keepdims ? result : reshape(result, without);
}

Tensor cumulative(Merge merge, const Tensor& x, int64_t axis) {
  require(is_float(x.dtype()) || is_integer(x.dtype()),
          "a cumulative sum or product takes numbers, not {}", x.dtype());
  if (is_narrow_float(x.dtype()))
    return cast(cumulative(merge, cast(x, DType::f32), axis), x.dtype());
  return make_node(kind::Cumulative{resolve_axis(axis, x.rank()), merge}, {x}, x.dtype(),
                   x.shape());
}

Tensor softmax_node(const Tensor& x, int64_t axis, bool logarithm) {
  require(is_float(x.dtype()), "softmax takes floats, not {}", x.dtype());
  return make_node(kind::Softmax{resolve_axis(axis, x.rank()), logarithm}, {x}, x.dtype(),
                   x.shape());
}

Tensor normalize(const Tensor& x, int axis_count, bool centered, double epsilon) {
  require(is_float(x.dtype()), "normalization takes floats, not {}", x.dtype());
  require(axis_count >= 1 && axis_count <= x.rank(), "cannot normalize the last {} axes of {}",
          axis_count, x.shape());
  return make_node(kind::Normalize{axis_count, centered, epsilon}, {x}, x.dtype(), x.shape());
}

}  // namespace

Tensor sum(const Tensor& x, const Axes& axes, bool keepdims) {
  return reduce(ReduceFunction::sum, x, axes, keepdims);
}

Tensor prod(const Tensor& x, const Axes& axes, bool keepdims) {
  return reduce(ReduceFunction::prod, x, axes, keepdims);
}

Tensor mean(const Tensor& x, const Axes& axes, bool keepdims) {
  if (!is_integer(x.dtype())) return reduce(ReduceFunction::mean, x, axes, keepdims);
  const Tensor totals = sum(x.dtype() == DType::u64 ? x : cast(x, DType::i64), axes, keepdims);
  const int64_t count = x.size() / std::max<int64_t>(totals.size(), 1);
  return cast(totals / count, x.dtype());
}

Tensor max(const Tensor& x, const Axes& axes, bool keepdims) {
  return reduce(ReduceFunction::max, x, axes, keepdims);
}

Tensor min(const Tensor& x, const Axes& axes, bool keepdims) {
  return reduce(ReduceFunction::min, x, axes, keepdims);
}

Tensor cumulative_sum(const Tensor& x, int64_t axis) { return cumulative(Merge::add, x, axis); }

Tensor cumulative_prod(const Tensor& x, int64_t axis) {
  return cumulative(Merge::multiply, x, axis);
}

Tensor softmax(const Tensor& x, int64_t axis) { return softmax_node(x, axis, false); }

Tensor log_softmax(const Tensor& x, int64_t axis) { return softmax_node(x, axis, true); }

Tensor layer_norm(const Tensor& x, int axis_count, double epsilon) {
  return normalize(x, axis_count, true, epsilon);
}

Tensor rms_norm(const Tensor& x, int axis_count, double epsilon) {
  return normalize(x, axis_count, false, epsilon);
}

}  // namespace tercel
