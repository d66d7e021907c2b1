// Shapes, and the operators that give views.

#include <algorithm>

#include "core/shapes.h"
#include "formats/onnx/operators/arguments.h"
#include "formats/onnx/operators/families.h"
#include "ops/slicing.h"

namespace tercel::onnx {
namespace {

LazyValues identity(const Call& call) { return {call.value(0)}; }

/// A position that may count from the end, kept between `least` and `most`.
int64_t clamp_position(int64_t position, int64_t extent, int64_t least, int64_t most) {
  return std::min(std::max(position < 0 ? position + extent : position, least), most);
}

Tensor shape_of(const Call& call) {
  const Shape& shape = call.input(0).shape();
  const int rank = shape.size();
  const int64_t start = clamp_position(call.integer("start", 0), rank, 0, rank);
  const int64_t end = clamp_position(call.integer("end", rank), rank, start, rank);
  return list_constant(Integers(shape.begin() + start, shape.begin() + end));
}

Tensor size_of_input(const Call& call) {
  return scalar(DType::i64, static_cast<double>(call.input(0).size()));
}

Tensor reshape_to(const Call& call) {
  const Tensor& x = call.input(0);
  Shape shape(list(call, "shape", 1));
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 0 && !flag(call, "allowzero")) shape[axis] = x.extent(axis);
  }
  return reshape(x, shape);
}

Tensor flatten(const Call& call) {
  const Tensor& x = call.input(0);
  const int axis = call.integer("axis", 1) == x.rank() ? x.rank() : axis_of(call, x, 1);
  return reshape(
      x, {element_count(x.shape().range(0, axis)), element_count(x.shape().range(axis, x.rank()))});
}

Tensor squeeze_axes(const Call& call) {
  Tensor x = call.input(0);
  const Axes axes = distinct_axes(optional_list(call, "axes", 1).value_or(Integers{}), x.rank());
  for (int axis = x.rank() - 1; axis >= 0; --axis) {
    const bool chosen = axes.empty() ? x.extent(axis) == 1 : std::ranges::count(axes, axis) > 0;
    if (chosen) x = squeeze(x, axis);
  }
  return x;
}

Tensor unsqueeze_axes(const Call& call) {
  const Integers listed = list(call, "axes", 1);
  Shape shape = call.input(0).shape();
  Axes axes = distinct_axes(listed, shape.size() + static_cast<int>(listed.size()));
  std::ranges::sort(axes);
  for (const int axis : axes) shape.insert(axis, 1);
  return reshape(call.input(0), shape);
}

Tensor transpose(const Call& call) {
  const Tensor& x = call.input(0);
  if (const auto* order = call.find_attribute<Integers>("perm")) {
    return permute_dims(x, distinct_axes(*order, x.rank()));
  }
  Axes reversed = axis_range(0, x.rank());
  std::ranges::reverse(reversed);
  return permute_dims(x, reversed);
}

Tensor expand(const Call& call) {
  const Tensor& x = call.input(0);
  return broadcast_to(x, broadcast_shapes(x.shape(), Shape(call.integers(1))));
}

Tensor slice_range(const Tensor& x, int axis, int64_t start, int64_t end, int64_t step) {
  require(step != 0, "a slice cannot have the step 0");
  const int64_t extent = x.extent(axis);
  const int64_t direction = step > 0 ? 1 : -1;
  const int64_t most = step > 0 ? extent : extent - 1;
  start = clamp_position(start, extent, 0, most);
  end = clamp_position(end, extent, step > 0 ? 0 : -1, most);
  const bool empty = (end - start) * direction <= 0;
  return slice(x, axis, start, empty ? 0 : (end - direction - start) / step + 1, step);
}

Tensor slice_ranges(const Call& call) {
  Tensor x = call.input(0);
  const Shape starts(list(call, "starts", 1));
  const Shape ends(list(call, "ends", 2));
  const auto listed = optional_list(call, "axes", 3);
  const Axes axes = listed ? distinct_axes(*listed, x.rank()) : axis_range(0, starts.size());
  const Shape steps = call.has_input(4) ? Shape(call.integers(4)) : Shape::filled(axes.size(), 1);
  require(starts.size() == axes.size() && ends.size() == axes.size() && steps.size() == axes.size(),
          "the starts {}, ends {}, axes {} and steps {} differ in length", starts, ends, axes,
          steps);
  for (int i = 0; i < axes.size(); ++i) x = slice_range(x, axes[i], starts[i], ends[i], steps[i]);
  return x;
}

/// Equal lengths, but for the last, which opset 18 lets be shorter.
Integers even_lengths(const Call& call, int64_t extent) {
  const int64_t parts = call.output_count();
  require(parts > 0 && call.integer("num_outputs", parts) == parts &&
              (call.version() >= 18 || extent % parts == 0),
          "cannot split an axis of length {} into {} parts", extent, parts);
  Integers lengths;
  for (int64_t left = extent; std::ssize(lengths) < parts; left -= lengths.back()) {
    lengths.push_back(std::min(ceil_div(extent, parts), left));
  }
  return lengths;
}

std::vector<Tensor> split(const Call& call) {
  const Tensor& x = call.input(0);
  const int axis = axis_of(call, x, 0);
  Integers lengths = optional_list(call, "split", 1).value_or(Integers{});
  if (lengths.empty()) lengths = even_lengths(call, x.extent(axis));
  require(std::ssize(lengths) == call.output_count(), "{} lengths do not describe {} parts",
          lengths.size(), call.output_count());
  return ops::split(x, axis, lengths);
}

}  // namespace

Family shape_operators() {
  return {
      {"Expand", expand},
      {"Flatten", flatten},
      {"Identity", identity},
      {"Reshape", reshape_to},
      {"Shape", shape_of},
      {"Size", size_of_input},
      {"Slice", slice_ranges},
      {"Split", split},
      {"Squeeze", squeeze_axes},
      {"Transpose", transpose},
      {"Unsqueeze", unsqueeze_axes},
  };
}

}  // namespace tercel::onnx
