#include "formats/common_operators.h"

#include "core/fail.h"
#include "core/shapes.h"
#include "formats/arguments.h"
#include "ops/axes.h"
#include "ops/einsum.h"
#include "ops/indexing.h"
#include "ops/selection.h"
#include "ops/slicing.h"
#include "tercel/array_api.h"

namespace tercel {

Tensor choose(const Call& call) { return where(call.input(0), call.input(1), call.input(2)); }

Tensor add_all(const Call& call) {
  Tensor total = call.input(0);
  for (int i = 1; i < call.input_count(); ++i) total = total + call.input(i);
  return total;
}

Tensor sum_by_equation(const Call& call) {
  return ops::einsum(call.attribute<std::string>("equation"), call.inputs());
}

Tensor add_axis(const Call& call) { return expand_dims(call.input(0), integer_input(call, 1)); }

Tensor permute_axes(const Call& call) {
  return permute_dims(call.input(0), distinct_axes(call.integers(1), call.input(0).rank()));
}

Tensor reverse_axes(const Call& call) {
  Tensor x = call.input(0);
  for (const int axis : distinct_axes(call.integers(1), x.rank())) x = ops::flip(x, axis);
  return x;
}

Tensor broadcast_to_shape(const Call& call) {
  return broadcast_to(call.input(0), shape_input(call, 1));
}

std::vector<Tensor> split_by_lengths(const Call& call) {
  return ops::split(call.input(0), integer_input(call, 2), call.integers(1));
}

Tensor tile_axes(const Call& call) {
  const Tensor& x = call.input(0);
  const Shape repeats = shape_input(call, 1);
  require(repeats.size() == x.rank(), "the repeats {} do not fit the axes of {}", repeats,
          x.shape());
  // Graphs tile where others broadcast, and a broadcast costs nothing.
  Shape spread = x.shape();
  for (int axis = 0; axis < x.rank(); ++axis)
    spread[axis] = spread[axis] == 1 ? repeats[axis] : spread[axis];
  Tensor y = broadcast_to(x, spread);
  for (int axis = x.rank() - 1; axis >= 0; --axis)
    y = x.extent(axis) == 1 ? y : ops::tile(y, axis, repeats[axis]);
  return y;
}

Tensor roll_axes(const Call& call) {
  Axes axes;
  for (const int64_t axis : call.integers(2))
    axes.push_back(resolve_axis(axis, call.input(0).rank()));
  return xp::roll(call.input(0), shape_input(call, 1), axes);
}

Tensor coordinates_of_true(const Call& call) {
  return matrix_transpose(call.result(ops::nonzero_coordinates(call.compute(call.input(0)))));
}

Tensor scatter_into_zeros(const Call& call) {
  const Tensor& values = call.input(1);
  const Tensor zeros = full(values.dtype(), shape_input(call, 2), 0);
  return ops::scatter_points(zeros, ops::points_from_the_start(call.input(0), zeros), values,
                             values.dtype() == DType::boolean ? Merge::maximum : Merge::add);
}

Tensor sparse_to_dense(const Call& call) {
  Tensor points = call.input(0);
  while (points.rank() < 2) points = expand_dims(points, -1);
  const Tensor x = broadcast_to(reshape(call.input(3), {}), shape_input(call, 1));
  return ops::scatter_points(x, ops::points_from_the_start(points, x),
                             broadcast_to(call.input(2), {points.extent(0)}), Merge::replace);
}

}  // namespace tercel
