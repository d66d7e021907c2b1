#include "ops/indexing.h"

#include "core/fail.h"
#include "core/shapes.h"
#include "ops/axes.h"

namespace tercel::ops {
namespace {

/// Checks each index against its own axis, which a flat offset would no longer allow.
Tensor resolved(const Tensor& indices, int64_t extent) { return take(iota(extent), indices, 0); }

Tensor flattened(const Tensor& x) { return merge_axes(x, 0, x.rank()); }

Tensor element_offsets(const Tensor& x, const Tensor& indices, int64_t axis) {
  const int chosen = resolve_axis(axis, x.rank());
  const Strides strides = row_major_strides(x.shape());
  Tensor bases = scalar(DType::i64, 0);
  for (int other = 0; other < x.rank(); ++other) {
    require(
        indices.rank() == x.rank() && (other == chosen || indices.extent(other) <= x.extent(other)),
        "indices of shape {} do not fit axis {} of {}", indices.shape(), axis, x.shape());
    if (other != chosen) bases = bases + positions(indices, other) * strides[other];
  }
  return bases + resolved(indices, x.extent(axis)) * strides[chosen];
}

/// The row that each point names, and `x` with the axes that points address made one.
std::pair<Tensor, Tensor> point_rows(const Tensor& x, const Tensor& points, int64_t batch_rank) {
  const auto batch = static_cast<int>(batch_rank);
  require(batch_rank >= 0 && batch_rank < points.rank() &&
              batch_rank + points.extent(-1) <= x.rank() &&
              points.shape().range(0, batch) == x.shape().range(0, batch),
          "indices of shape {} with {} batch axes do not fit {}", points.shape(), batch_rank,
          x.shape());
  const int addressed = batch + static_cast<int>(points.extent(-1));
  Tensor rows = full(DType::i64, points.shape().range(0, points.rank() - 1), 0);
  for (int axis = 0; axis < addressed; ++axis) {
    const Tensor coordinates = axis < batch
                                   ? positions(rows, axis)
                                   : resolved(select(points, -1, axis - batch), x.extent(axis));
    rows = rows * x.extent(axis) + coordinates;
  }
  return {rows, merge_axes(x, 0, addressed)};
}

}  // namespace

Tensor take_along_axis(const Tensor& x, const Tensor& indices, int64_t axis) {
  return take(flattened(x), element_offsets(x, indices, axis), 0);
}

Tensor scatter_along_axis(const Tensor& x, const Tensor& indices, const Tensor& updates,
                          int64_t axis, Merge merge) {
  return reshape(scatter(flattened(x), element_offsets(x, indices, axis), updates, merge),
                 x.shape());
}

Tensor take_points(const Tensor& x, const Tensor& points, int64_t batch_rank) {
  const auto [rows, table] = point_rows(x, points, batch_rank);
  return take(table, rows, 0);
}

Tensor scatter_points(const Tensor& x, const Tensor& points, const Tensor& updates, Merge merge) {
  const auto [rows, table] = point_rows(x, points, 0);
  return reshape(scatter(table, rows, updates, merge), x.shape());
}

Tensor from_the_start(const Tensor& indices, int64_t extent) {
  const Tensor wide = cast(indices, DType::i64);
  return where(less(wide, 0), minimum(wide, wide - extent), wide);
}

Tensor checked_lengths(const Tensor& lengths, int64_t most) {
  return resolved(from_the_start(lengths, most + 1), most + 1);
}

Tensor update_each(const Tensor& x, const Tensor& stretch, const Tensor& starts, int axis,
                   bool wraps) {
  require(axis > 0 && stretch.rank() == x.rank() && stretch.extent(axis) <= x.extent(axis),
          "{} does not fit along axis {} of each item of {}", stretch.shape(), axis, x.shape());
  Shape lines = x.shape().range(0, axis);
  lines.push_back(1);
  const Tensor line = reshape(iota(element_count(lines)), lines);
  const Tensor places = along(starts, 0, line) + iota(stretch.extent(axis));
  const int64_t extent = x.extent(axis);
  const Tensor rows =
      line * extent + (wraps ? remainder(places, extent) : checked_lengths(places, extent - 1));
  return reshape(scatter(merge_axes(x, 0, axis + 1), rows, stretch), x.shape());
}

Tensor reverse_sequences(const Tensor& x, const Tensor& lengths, int64_t time_axis,
                         int64_t batch_axis) {
  const Tensor ends = along(checked_lengths(lengths, x.extent(time_axis)), batch_axis, x);
  const Tensor steps = positions(x, time_axis);
  const Tensor sources = where(less(steps, ends), ends - 1 - steps, steps);
  return take_along_axis(x, broadcast_to(sources, x.shape()), time_axis);
}

}  // namespace tercel::ops
