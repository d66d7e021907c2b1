// Shapes, and the operators that give views.

#include "core/shapes.h"
#include "formats/openvino/operators/attributes.h"
#include "formats/openvino/operators/families.h"
#include "ops/slicing.h"
#include "tercel/array_api.h"

namespace tercel::openvino {
namespace {

Tensor shape_of(const Call& call) {
  const Shape& shape = call.input(0).shape();
  return cast(list_constant(Integers(shape.begin(), shape.end())),
              element_type(call, "output_type", DType::i64));
}

Tensor reshape_to(const Call& call) {
  const Tensor& x = call.input(0);
  Shape shape(call.integers(1));
  if (!is_set(call, "special_zero")) return reshape(x, shape);
  // Copied axes are left out of the count, so that -1 has a meaning even if one of them is empty.
  Shape others = x.shape();
  Shape wanted = shape;
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] != 0) continue;
    shape[axis] = x.extent(axis);
    others[axis] = wanted[axis] = 1;
  }
  if (auto* open = std::ranges::find(wanted, -1); open != wanted.end()) {
    *open = 1;
    shape[open - wanted.begin()] = element_count(others) / element_count(wanted);
  }
  return reshape(x, shape);
}

/// An axis that is longer than 1 stays.
Tensor squeeze_axes(const Call& call) {
  const Tensor& x = call.input(0);
  const bool lists_axes = call.has_input(1) && call.input(1).size() > 0;
  Axes removed;
  for (const int axis :
       lists_axes ? axes_input(call, 1, std::max(x.rank(), 1)) : axis_range(0, x.rank())) {
    if (x.rank() > 0 && x.extent(axis) == 1) removed.push_back(axis);
  }
  return xp::squeeze(x, removed);
}

Tensor unsqueeze_axes(const Call& call) {
  const Tensor& x = call.input(0);
  const Shape listed(call.integers(1));
  return xp::expand_dims(x, axes_input(call, 1, x.rank() + listed.size()));
}

Tensor transpose(const Call& call) {
  const Tensor& x = call.input(0);
  if (call.input(1).size() > 0) return permute_dims(x, distinct_axes(call.integers(1), x.rank()));
  Axes reversed = axis_range(0, x.rank());
  std::ranges::reverse(reversed);
  return permute_dims(x, reversed);
}

Tensor broadcast(const Call& call) {
  const Tensor& x = call.input(0);
  const Shape shape(call.integers(1));
  const std::string how = word(call, "mode");
  if (how == "bidirectional") return broadcast_to(x, broadcast_shapes(x.shape(), shape));
  if (!mode<bool>(call, "mode", {{"numpy", false}, {"explicit", true}, {"none", true}}))
    return broadcast_to(x, shape);
  const Axes places = distinct_axes(call.integers(2), shape.size());
  require(std::ranges::is_sorted(places) && (places.size() == x.rank() || x.size() == 1),
          "it cannot map its input to the axes {}", places);
  Shape spread = Shape::filled(shape.size(), 1);
  for (int i = 0; i < std::min(places.size(), x.rank()); ++i) spread[places[i]] = x.extent(i);
  return broadcast_to(reshape(x, spread), shape);
}

std::vector<Tensor> split_evenly(const Call& call) {
  require(integer(call, "num_splits") == call.output_count(), "it has {} outputs for {} parts",
          call.output_count(), integer(call, "num_splits"));
  return ops::split_evenly(call.input(0), integer_input(call, 1), call.output_count());
}

std::vector<Tensor> split(const Call& call) {
  return ops::split(call.input(0), integer_input(call, 1), call.integers(2));
}

/// Of `x`, by the starts, stops, steps and optional axes in the operands from `first` on.
Tensor sliced(const Call& call, Tensor x, int first) {
  const Shape starts(call.integers(first));
  const Shape stops(call.integers(first + 1));
  const Shape steps(call.integers(first + 2));
  const Axes axes = call.has_input(first + 3) ? distinct_axes(call.integers(first + 3), x.rank())
                                              : axis_range(0, starts.size());
  require(
      starts.size() == axes.size() && stops.size() == axes.size() && steps.size() == axes.size(),
      "it has starts {}, stops {} and steps {} for the axes {}", starts, stops, steps, axes);
  for (int i = 0; i < axes.size(); ++i)
    x = ops::slice_range(x, axes[i], starts[i], stops[i], steps[i]);
  return x;
}

Tensor slice_axes(const Call& call) { return sliced(call, call.input(0), 1); }

Tensor slice_scatter(const Call& call) {
  const Tensor& x = call.input(0);
  const Tensor offsets = sliced(call, reshape(iota(x.size()), x.shape()), 2);
  return reshape(scatter(reshape(x, {x.size()}), offsets, call.input(1)), x.shape());
}

Tensor strided_slice(const Call& call) {
  const auto mask = [&](std::string_view name) {
    const Integers marks = integers(call, name);
    int64_t bits = 0;
    for (int64_t i = 0; i < std::min<int64_t>(std::ssize(marks), 63); ++i)
      bits |= marks[i] != 0 ? int64_t{1} << i : 0;
    return bits;
  };
  const Integers begin = call.integers(1);
  return ops::strided_slice(
      call.input(0), {.begin = begin,
                      .end = call.integers(2),
                      .strides = call.has_input(3) ? call.integers(3) : Integers(begin.size(), 1),
                      .begin_mask = mask("begin_mask"),
                      .end_mask = mask("end_mask"),
                      .ellipsis_mask = mask("ellipsis_mask"),
                      .new_axis_mask = mask("new_axis_mask"),
                      .shrink_mask = mask("shrink_axis_mask")});
}

}  // namespace

Family shape_operators() {
  return {
      {"Broadcast", broadcast},      {"Reshape", reshape_to},         {"ShapeOf", shape_of},
      {"Slice", slice_axes},         {"SliceScatter", slice_scatter}, {"Split", split_evenly},
      {"Squeeze", squeeze_axes},     {"StridedSlice", strided_slice}, {"Transpose", transpose},
      {"Unsqueeze", unsqueeze_axes}, {"VariadicSplit", split},
  };
}

}  // namespace tercel::openvino
