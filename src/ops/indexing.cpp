#include "ops/indexing.h"

#include <algorithm>
#include <bit>
#include <limits>

#include "core/fail.h"
#include "core/shapes.h"
#include "graph/node.h"
#include "ops/axes.h"
#include "ops/precision.h"

namespace tercel::ops {
namespace {

/// A user's tensor is not looked into, since another thread may be computing it.
bool repeats_indices(const Tensor& indices) {
  const bool may_change = is_tracked(indices) && !life_of(indices).unbound;
  return !may_change && is<kind::Broadcast>(indices) && indices.size() > 0;
}

/// Checks each index against its own axis, which a flat offset would no longer allow.
Tensor resolved(const Tensor& indices, int64_t extent) {
  if (!repeats_indices(indices)) return take(iota(extent), indices, 0);
  return broadcast_to(resolved(input_of(indices), extent), indices.shape());
}

/// `indices` without the last axes, as far as those follow `axis`, span `x`, and only repeat one
/// index. That is how exporters spell the indexing of whole rows.
Tensor row_indices(const Tensor& x, const Tensor& indices, int axis) {
  if (!repeats_indices(indices)) return indices;
  Shape shape = indices.shape();
  Shape source = input_of(indices).shape();
  while (shape.size() > axis + 1 && shape.back() == x.extent(shape.size() - 1) &&
         (source.empty() || source.back() == 1)) {
    shape.pop_back();
    if (!source.empty()) source.pop_back();
  }
  return broadcast_to(reshape(input_of(indices), source), shape);
}

/// The row that each index names, and `x` with the axes that they address made one.
std::pair<Tensor, Tensor> element_rows(const Tensor& x, const Tensor& indices, int64_t axis) {
  const int chosen = resolve_axis(axis, x.rank());
  for (int other = 0; other < x.rank(); ++other) {
    require(
        indices.rank() == x.rank() && (other == chosen || indices.extent(other) <= x.extent(other)),
        "indices of shape {} do not fit axis {} of {}", indices.shape(), axis, x.shape());
  }
  const Tensor picks = row_indices(x, indices, chosen);
  const Strides strides = row_major_strides(x.shape().range(0, picks.rank()));
  Tensor rows = resolved(picks, x.extent(axis));
  if (strides[chosen] != 1) rows = rows * strides[chosen];
  Tensor bases;
  for (int other = 0; other < picks.rank(); ++other) {
    if (other == chosen || picks.extent(other) == 1) continue;
    const Tensor steps = positions(picks, other) * strides[other];
    bases = bases ? bases + steps : steps;
  }
  return {bases ? bases + rows : rows, merge_axes(x, 0, picks.rank())};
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
  // With one axis addressed, taking the row checks the index.
  if (batch == 0 && addressed == 1) return {squeeze(points, -1), x};
  const Tensor origin = full(DType::i64, points.shape().range(0, points.rank() - 1), 0);
  Tensor rows = origin;
  for (int axis = 0; axis < addressed; ++axis) {
    const Tensor coordinates = axis < batch
                                   ? broadcast_to(positions(origin, axis), origin.shape())
                                   : resolved(select(points, -1, axis - batch), x.extent(axis));
    rows = axis == 0 ? coordinates : rows * x.extent(axis) + coordinates;
  }
  return {rows, merge_axes(x, 0, addressed)};
}

Tensor neutral_element(DType dtype, Merge merge) {
  if (merge == Merge::add || merge == Merge::multiply)
    return scalar(dtype, merge == Merge::add ? 0 : 1);
  const double greatest = largest_finite(dtype);
  return scalar(dtype, merge == Merge::minimum ? greatest : -greatest);
}

}  // namespace

Tensor take_along_axis(const Tensor& x, const Tensor& indices, int64_t axis) {
  const auto [rows, table] = element_rows(x, indices, axis);
  return take(table, rows, 0);
}

Tensor scatter_along_axis(const Tensor& x, const Tensor& indices, const Tensor& updates,
                          int64_t axis, Merge merge) {
  const auto [rows, table] = element_rows(x, indices, axis);
  return reshape(scatter(table, rows, updates, merge), x.shape());
}

Tensor take_points(const Tensor& x, const Tensor& points, int64_t batch_rank) {
  const auto [rows, table] = point_rows(x, points, batch_rank);
  return take(table, rows, 0);
}

Tensor scatter_points(const Tensor& x, const Tensor& points, const Tensor& updates, Merge merge) {
  const auto [rows, table] = point_rows(x, points, 0);
  return reshape(scatter(table, rows, updates, merge), x.shape());
}

Tensor take_batched(const Tensor& x, const Tensor& indices, int64_t axis, int64_t batch_rank) {
  if (batch_rank == 0) return take(x, indices, axis);
  const int chosen = resolve_axis(axis, x.rank());
  const auto batch = static_cast<int>(batch_rank < 0 ? batch_rank + indices.rank() : batch_rank);
  require(batch_rank >= -indices.rank() && batch_rank <= indices.rank() && batch <= chosen &&
              indices.shape().range(0, batch) == x.shape().range(0, batch),
          "indices of shape {} with {} batch axes do not fit axis {} of {}", indices.shape(),
          batch_rank, axis, x.shape());
  const Tensor lists = merge_axes(merge_axes(indices, batch, indices.rank()), 0, batch);
  const Tensor table = merge_axes(move_axis(x, chosen, batch), 0, batch);
  const Tensor taken = take_points(table, expand_dims(lists, -1), 1);
  Shape shape = x.shape().range(0, chosen);
  for (int i = batch; i < indices.rank(); ++i) shape.push_back(indices.extent(i));
  for (int i = chosen + 1; i < x.rank(); ++i) shape.push_back(x.extent(i));
  return reshape(move_axis(taken, 1, 1 + chosen - batch), shape);
}

Tensor one_hot(const Tensor& indices, int64_t depth, int64_t axis, const Tensor& on,
               const Tensor& off) {
  const Tensor marked = expand_dims(cast(indices, DType::i64), axis);
  Shape classes = Shape::filled(marked.rank(), 1);
  classes[resolve_axis(axis, marked.rank())] = depth;
  return where(equal(marked, reshape(iota(depth), classes)), reshape(on, {}), reshape(off, {}));
}

Tensor merge_segments(const Tensor& x, const Tensor& segments, int64_t count, Merge merge,
                      const Tensor& empty) {
  require(count >= 0 && segments.rank() <= x.rank() &&
              segments.shape() == x.shape().range(0, segments.rank()),
          "{} segments of shape {} do not fit {}", count, segments.shape(), x.shape());
  // A spare first row takes what is dropped.
  Shape shape = x.shape().range(segments.rank(), x.rank());
  shape.insert(0, element_count({count}) + 1);
  const Tensor rows = maximum(cast(segments, DType::i64), -1) + 1;
  return slice(scatter(broadcast_to(empty, shape), rows, x, merge), 0, 1, count);
}

Tensor merge_segments(const Tensor& x, const Tensor& segments, int64_t count, Merge merge) {
  return merge_segments(x, segments, count, merge, neutral_element(x.dtype(), merge));
}

// A binary search, which settles one bit of every count in each round.
Tensor search_sorted(const Tensor& bounds, const Tensor& values, bool with_equal) {
  const int64_t count = bounds.extent(-1);
  Tensor passed = full(DType::i64, values.shape(), 0);
  for (auto step = std::bit_floor<uint64_t>(count); step > 0; step /= 2) {
    const Tensor further = minimum(passed + static_cast<double>(step), static_cast<double>(count));
    const Tensor last = take_batched(bounds, further - 1, -1, bounds.rank() - 1);
    passed = with_equal ? where(less(values, last), passed, further)
                        : where(less(last, values), further, passed);
  }
  return passed;
}

Tensor with_diagonal(const Tensor& matrices, const Tensor& diagonal) {
  const int64_t length = diagonal.extent(-1);
  require(length == std::min(matrices.extent(-2), matrices.extent(-1)),
          "the diagonals of {} are not {} long", matrices.shape(), length);
  const Tensor row =
      pad_axis(diagonal, -1, 0, matrices.extent(-1) - length, zero_of(diagonal.dtype()));
  return where(equal(positions(matrices, -2), positions(matrices, -1)), expand_dims(row, -2),
               matrices);
}

Tensor points_from_the_start(const Tensor& points, const Tensor& x) {
  return from_the_start(points, x.rank() == 0 ? 0 : std::ranges::max(x.shape()));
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
