#include "ops/indexing.h"
#include "core/shapes.h"
#include "formats/onnx/operators/arguments.h"
#include "formats/onnx/operators/families.h"
#include "ops/axes.h"
#include "ops/selection.h"

namespace tercel::onnx {
namespace {

Tensor gather(const Call& call) {
  return take(call.input(0), call.input(1), call.integer("axis", 0));
}

Tensor gather_elements(const Call& call) {
  return ops::take_along_axis(call.input(0), call.input(1), call.integer("axis", 0));
}

Tensor gather_nd(const Call& call) {
  return ops::take_points(call.input(0), call.input(1), call.integer("batch_dims", 0));
}

Merge merge_of(const Call& call) {
  return choice<Merge>(call, "reduction",
                       {{"none", Merge::replace},
                        {"add", Merge::add},
                        {"mul", Merge::multiply},
                        {"max", Merge::maximum},
                        {"min", Merge::minimum}});
}

Tensor scatter_elements(const Call& call) {
  return ops::scatter_along_axis(call.input(0), call.input(1), call.input(2),
                                 call.integer("axis", 0), merge_of(call));
}

Tensor scatter_nd(const Call& call) {
  return ops::scatter_points(call.input(0), call.input(1), call.input(2), merge_of(call));
}

Tensor tensor_scatter(const Call& call) {
  const Tensor& x = call.input(0);
  const int axis = axis_of(call, x, -2);
  const bool wraps = choice<bool>(call, "mode", {{"linear", false}, {"circular", true}});
  return call.has_input(2) ? ops::update_each(x, call.input(1), call.input(2), axis, wraps)
                           : update(x, call.input(1), axis, 0);
}

Tensor non_zero(const Call& call) {
  return call.result(ops::nonzero_coordinates(call.compute(call.input(0))));
}

/// The operand with the axis that the step names, or else flattened.
std::pair<Tensor, int> along_axis_or_flat(const Call& call) {
  const Tensor& x = call.input(0);
  if (call.find_attribute<int64_t>("axis") == nullptr) return {reshape(x, {x.size()}), 0};
  return {x, axis_of(call, x, 0)};
}

Tensor compress(const Call& call) {
  const auto [x, axis] = along_axis_or_flat(call);
  return take(x, call.result(ops::nonzero_offsets(call.compute(call.input(1)))), axis);
}

std::vector<Tensor> unique(const Call& call) {
  const auto [x, axis] = along_axis_or_flat(call);
  const Tensor rows = ops::merge_axes(ops::move_axis(x, axis, 0), 1, x.rank());
  const ops::Distinct distinct = ops::distinct_rows(call.compute(rows), flag(call, "sorted", true));
  const Tensor firsts = call.result(distinct.firsts);
  return {take(x, firsts, axis), firsts, call.result(distinct.inverse),
          call.result(distinct.counts)};
}

}  // namespace

Family indexing_operators() {
  return {
      {"Compress", compress},
      {"Gather", gather},
      {"GatherElements", gather_elements},
      {"GatherND", gather_nd},
      {"NonZero", non_zero},
      {"Scatter", scatter_elements},
      {"ScatterElements", scatter_elements},
      {"ScatterND", scatter_nd},
      {"TensorScatter", tensor_scatter},
      {"Unique", unique},
  };
}

}  // namespace tercel::onnx
