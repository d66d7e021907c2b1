#include "ops/reductions.h"

#include <algorithm>
#include <limits>

#include "core/shapes.h"
#include "formats/tflite/operators/families.h"
#include "formats/tflite/operators/operands.h"
#include "ops/indexing.h"

namespace tercel::tflite {
namespace {

using Reduction = Tensor (*)(const Tensor&, const Axes&, bool);

/// An axis may be listed twice.
template <Reduction function>
Tensor reduce(const Call& call) {
  const Tensor x = real(call, 0);
  Axes axes;
  for (const int64_t listed : x.rank() > 0 ? call.integers(1) : Integers()) {
    const int axis = resolve_axis(listed, x.rank());
    if (std::ranges::count(axes, axis) == 0) axes.push_back(axis);
  }
  return stored(call, function(x, axes, flag(call, "keep_dims")));
}

template <Reduction function>
Tensor of_truths(const Tensor& x, const Axes& axes, bool keepdims) {
  return cast(function(cast(x, DType::u8), axes, keepdims), DType::boolean);
}

Tensor average(const Tensor& x, const Axes& axes, bool keepdims) {
  if (is_float(x.dtype())) return mean(x, axes, keepdims);
  return cast(mean(cast(x, DType::f64), axes, keepdims), x.dtype());
}

template <bool largest>
Tensor position_of_extreme(const Call& call) {
  const int64_t axis = integer_input(call, 1);
  return cast(squeeze(ops::position_of_extreme(call.input(0), axis, largest), axis),
              declared_type(call));
}

std::vector<Tensor> top_k(const Call& call) {
  const Tensor positions = argsort(call.input(0), -1, integer_input(call, 1), true);
  return {ops::take_along_axis(call.input(0), positions, -1), cast(positions, declared_type(call))};
}

Tensor running_sum(const Call& call) {
  return ops::running_sum(call.input(0), integer_input(call, 1),
                          {flag(call, "exclusive"), flag(call, "reverse")});
}

Tensor sum_sorted_segments(const Call& call) {
  const Tensor& x = call.input(0);
  const Tensor& segments = call.input(1);
  const int64_t count =
      segments.size() == 0
          ? 0
          : call.read(ops::select(segments, 0, segments.extent(0) - 1) + 1).to_integers()[0];
  return ops::merge_segments(x, segments, count, Merge::add, scalar(x.dtype(), 0));
}

template <Merge merge>
Tensor merge_segments(const Call& call) {
  return ops::merge_segments(call.input(0), call.input(1), integer_input(call, 2), merge);
}

}  // namespace

Family reduction_operators() {
  return {
      {"ARG_MAX", position_of_extreme<true>},
      {"ARG_MIN", position_of_extreme<false>},
      {"CUMSUM", running_sum},
      {"MEAN", reduce<average>},
      {"REDUCE_ALL", reduce<of_truths<min>>},
      {"REDUCE_ANY", reduce<of_truths<max>>},
      {"REDUCE_MAX", reduce<max>},
      {"REDUCE_MIN", reduce<min>},
      {"REDUCE_PROD", reduce<prod>},
      {"SEGMENT_SUM", sum_sorted_segments},
      {"SUM", reduce<sum>},
      {"TOPK_V2", top_k},
      {"UNSORTED_SEGMENT_MAX", merge_segments<Merge::maximum>},
      {"UNSORTED_SEGMENT_MIN", merge_segments<Merge::minimum>},
      {"UNSORTED_SEGMENT_PROD", merge_segments<Merge::multiply>},
      {"UNSORTED_SEGMENT_SUM", merge_segments<Merge::add>},
  };
}

}  // namespace tercel::tflite
