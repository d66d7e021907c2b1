#include "formats/common_operators.h"

#include "core/fail.h"
#include "core/shapes.h"
#include "ops/axes.h"
#include "ops/indexing.h"
#include "ops/selection.h"
#include "tercel/array_api.h"

namespace tercel {

Tensor tile_axes(const Call& call) {
  const Tensor& x = call.input(0);
  const Shape repeats = Shape(call.integers(1));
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
  return xp::roll(call.input(0), Shape(call.integers(1)), axes);
}

Tensor coordinates_of_true(const Call& call) {
  return matrix_transpose(call.result(ops::nonzero_coordinates(call.compute(call.input(0)))));
}

Tensor scatter_into_zeros(const Call& call) {
  const Tensor& values = call.input(1);
  const Tensor zeros = full(values.dtype(), Shape(call.integers(2)), 0);
  return ops::scatter_points(zeros, ops::points_from_the_start(call.input(0), zeros), values,
                             values.dtype() == DType::boolean ? Merge::maximum : Merge::add);
}

Tensor sparse_to_dense(const Call& call) {
  Tensor points = call.input(0);
  while (points.rank() < 2) points = expand_dims(points, -1);
  const Tensor x = broadcast_to(reshape(call.input(3), {}), Shape(call.integers(1)));
  return ops::scatter_points(x, ops::points_from_the_start(points, x),
                             broadcast_to(call.input(2), {points.extent(0)}), Merge::replace);
}

}  // namespace tercel
