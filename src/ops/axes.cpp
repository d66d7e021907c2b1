#include "ops/axes.h"

#include "core/fail.h"
#include "core/shapes.h"

namespace tercel::ops {
namespace {

/// `count` copies of `x`, along a new axis.
Tensor copies(const Tensor& x, int axis, int64_t count) {
  Shape shape = x.shape();
  shape.insert(axis, count);
  return broadcast_to(expand_dims(x, axis), shape);
}

}  // namespace

Tensor along(const Tensor& list, int64_t axis, const Tensor& x) {
  require(list.size() == x.extent(axis) || list.size() == 1,
          "axis {} of {} takes {} values, not {}", axis, x.shape(), x.extent(axis), list.size());
  Shape shape = Shape::filled(x.rank() - resolve_axis(axis, x.rank()), 1);
  shape[0] = list.size();
  return reshape(list, shape);
}

Tensor positions(const Tensor& x, int64_t axis) { return along(iota(x.extent(axis)), axis, x); }

Tensor move_axis(const Tensor& x, int64_t from, int64_t to) {
  const int moved = resolve_axis(from, x.rank());
  Axes order = axis_range(0, x.rank());
  order.erase(moved);
  order.insert(resolve_axis(to, x.rank()), moved);
  return permute_dims(x, order);
}

Tensor flip(const Tensor& x, int64_t axis) {
  return slice(x, axis, x.extent(axis) - 1, x.extent(axis), -1);
}

Tensor select(const Tensor& x, int64_t axis, int64_t position) {
  return squeeze(slice(x, axis, position, 1), axis);
}

Tensor stack(std::span<const Tensor> parts, int64_t axis) {
  std::vector<Tensor> expanded;
  for (const Tensor& part : parts) expanded.push_back(expand_dims(part, axis));
  return concat(expanded, axis);
}

Tensor merge_axes(const Tensor& x, int first, int last) {
  require(first >= 0 && first <= last && last <= x.rank(), "{} has no axes from {} up to {}",
          x.shape(), first, last);
  Shape shape = x.shape().range(0, first);
  shape.push_back(element_count(x.shape().range(first, last)));
  for (const int64_t extent : x.shape().range(last, x.rank())) shape.push_back(extent);
  return reshape(x, shape);
}

Tensor split_axis(const Tensor& x, int64_t axis, int64_t parts) {
  require(parts > 0 && x.extent(axis) % parts == 0, "axis {} of {} does not divide into {} parts",
          axis, x.shape(), parts);
  const int split = resolve_axis(axis, x.rank());
  Shape shape = x.shape();
  shape[split] /= parts;
  shape.insert(split, parts);
  return reshape(x, shape);
}

Tensor repeat(const Tensor& x, int64_t axis, int64_t count) {
  const int first = resolve_axis(axis, x.rank());
  return count == 1 ? x : merge_axes(copies(x, first + 1, count), first, first + 2);
}

Tensor tile(const Tensor& x, int64_t axis, int64_t count) {
  const int first = resolve_axis(axis, x.rank());
  return count == 1 ? x : merge_axes(copies(x, first, count), first, first + 2);
}

// A `Text` of zeros is the empty string, and needs no owner that outlives the plan.
Tensor zero_of(DType dtype) { return constant(Array::zeros(dtype, {})); }

Tensor pad_axis(const Tensor& x, int64_t axis, int64_t before, int64_t after,
                const Operand& value) {
  Shape leading = Shape::filled(x.rank(), 0);
  Shape trailing = leading;
  leading[resolve_axis(axis, x.rank())] = before;
  trailing[resolve_axis(axis, x.rank())] = after;
  return pad(x, leading, trailing, value);
}

}  // namespace tercel::ops
