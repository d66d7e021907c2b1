#include <algorithm>

#include "core/fail.h"
#include "core/shapes.h"
#include "graph/tracking.h"
#include "tercel/functions.h"

namespace tercel {
namespace {

Tensor as_indices(const Tensor& indices) {
  require(indices.dtype() == DType::i64 || indices.dtype() == DType::i32,
          "indices must be int32 or int64, not {}", indices.dtype());
  return cast(indices, DType::i64);
}

/// `shape` with `axis` replaced by the axes of `inserted`.
Shape spliced(const Shape& shape, int axis, const Shape& inserted) {
  Shape result = shape.range(0, axis);
  for (const int64_t extent : inserted) result.push_back(extent);
  for (const int64_t extent : shape.range(axis + 1, shape.size())) result.push_back(extent);
  return result;
}

}  // namespace

Tensor concat(std::span<const Tensor> parts, int64_t axis) {
  require(!parts.empty(), "concat needs at least one tensor");
  const Tensor& first = parts.front();
  const int along = resolve_axis(axis, first.rank());
  Shape shape = first.shape();
  int64_t total = 0;
  std::vector<Tensor> filled;
  for (const Tensor& part : parts) {
    if (part.rank() == first.rank()) shape[along] = part.shape()[along];
    require(part.dtype() == first.dtype() && part.shape() == shape,
            "cannot join {} {} and {} {} along axis {}", first.dtype(), first.shape(), part.dtype(),
            part.shape(), axis);
    require(!__builtin_add_overflow(total, shape[along], &total), "the joined axis is too long");
    if (shape[along] > 0) filled.push_back(part);
  }
  if (filled.size() <= 1) return unchanged(filled.empty() ? first : filled.front());
  shape[along] = total;
  return make_node(kind::Concat{along}, std::move(filled), first.dtype(), shape);
}

Tensor update(const Tensor& x, const Tensor& stretch, int64_t axis, int64_t start) {
  const int along = resolve_axis(axis, x.rank());
  const int64_t count = stretch.rank() == x.rank() ? stretch.extent(along) : 0;
  require(stretch.dtype() == x.dtype() && stretch.shape() == spliced(x.shape(), along, {count}) &&
              start >= 0 && start <= x.extent(along) - count,
          "{} {} does not fit into {} {} at position {} of axis {}", stretch.dtype(),
          stretch.shape(), x.dtype(), x.shape(), start, axis);
  if (stretch.size() == 0) return unchanged(x);
  return make_node(kind::Update{along, start}, {x, stretch}, x.dtype(), x.shape());
}

Tensor pad(const Tensor& x, const Shape& before, const Shape& after, const Operand& value) {
  require(before.size() == x.rank() && after.size() == x.rank(),
          "padding {} and {} does not fit the axes of {}", before, after, x.shape());
  const Tensor filler = value.beside(x);
  require(filler.dtype() == x.dtype() && filler.size() == 1, "cannot pad {} with {} {}", x.dtype(),
          filler.dtype(), filler.shape());
  Tensor kept = x;
  Shape shape = x.shape();
  Shape leading = before;
  for (int axis = 0; axis < x.rank(); ++axis) {
    constexpr int64_t limit = int64_t{1} << 60;
    const int64_t extent = shape[axis];
    const int64_t front = std::clamp(before[axis], -limit, limit);
    const int64_t back = std::clamp(after[axis], -limit, limit);
    shape[axis] = front + extent + back;
    require(shape[axis] >= 0, "padding {} and {} crops more than all of {}", before, after,
            x.shape());
    const int64_t start = std::max<int64_t>(-front, 0);
    const int64_t end = extent + std::min<int64_t>(back, 0);
    kept = slice(kept, axis, start, std::max<int64_t>(end - start, 0));
    leading[axis] = std::max<int64_t>(front, 0);
  }
  if (kept.shape() == shape) return kept;
  if (kept.size() == 0) return broadcast_to(reshape(filler, {}), shape);
  return make_node(kind::Pad{leading}, {kept, reshape(filler, {})}, x.dtype(), shape);
}

Tensor take(const Tensor& x, const Tensor& indices, int64_t axis) {
  const int along = resolve_axis(axis, x.rank());
  return make_node(kind::Gather{along}, {x, as_indices(indices)}, x.dtype(),
                   spliced(x.shape(), along, indices.shape()));
}

Tensor scatter(const Tensor& x, const Tensor& indices, const Tensor& updates, Merge merge) {
  const Shape expected = spliced(x.shape(), resolve_axis(0, x.rank()), indices.shape());
  require(updates.dtype() == x.dtype() && updates.shape() == expected,
          "scattering into {} at {} indices takes {} {}, not {} {}", x.shape(), indices.shape(),
          x.dtype(), expected, updates.dtype(), updates.shape());
  if (indices.size() == 0) return unchanged(x);
  if (merge != Merge::replace && is_narrow_float(x.dtype())) {
    return cast(scatter(cast(x, DType::f32), indices, cast(updates, DType::f32), merge), x.dtype());
  }
  const Shape list{indices.size()};
  return make_node(
      kind::Scatter{merge},
      {x, reshape(as_indices(indices), list), reshape(updates, spliced(x.shape(), 0, list))},
      x.dtype(), x.shape());
}

Tensor argsort(const Tensor& x, int64_t axis, int64_t count, bool descending) {
  const int along = resolve_axis(axis, x.rank());
  require(count >= 0 && count <= x.extent(along), "cannot pick {} elements along axis {} of {}",
          count, axis, x.shape());
  require(x.dtype() <= DType::boolean, "cannot sort {}", x.dtype());
  return make_node(kind::ArgSort{along, descending},
                   {is_narrow_float(x.dtype()) ? cast(x, DType::f32) : x}, DType::i64,
                   spliced(x.shape(), along, {count}));
}

}  // namespace tercel
