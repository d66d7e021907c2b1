#pragma once

// Arithmetic on shapes, axes and strides.

#include <cstdint>

#include "tercel/shape.h"

namespace tercel {

/// The distance, in elements, between neighbours along each axis.
using Strides = PerAxis<int64_t>;

constexpr int64_t ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }
constexpr int64_t round_up(int64_t a, int64_t multiple) { return ceil_div(a, multiple) * multiple; }

/// Resolves an axis that may count from the end. Throws if there is no such axis.
int resolve_axis(int64_t axis, int rank);

/// first, first + 1, ..., last - 1.
Axes axis_range(int first, int last);

/// The order of axes that undoes `order`.
Axes inverse_of(const Axes& order);

/// The shape that both broadcast to. Throws if there is none.
Shape broadcast_shapes(const Shape& a, const Shape& b);
bool broadcasts_to(const Shape& from, const Shape& to);

Strides row_major_strides(const Shape& shape);

/// The strides that read a tensor of `shape` as if it were broadcast to `rank` axes.
Strides broadcast_strides(const Shape& shape, const Strides& strides, int rank);

/// The offset of the element that comes `index`-th in row-major order.
inline int64_t offset_of(int64_t index, const Shape& shape, const Strides& strides) {
  int64_t offset = 0;
  for (int axis = shape.size() - 1; axis > 0; --axis) {
    offset += index % shape[axis] * strides[axis];
    index /= shape[axis];
  }
  return shape.empty() ? 0 : offset + index * strides[0];
}

/// Entry `i` of the result is `list[order[i]]`.
template <class T>
PerAxis<T> permuted(const PerAxis<T>& list, const Axes& order) {
  PerAxis<T> result;
  for (const int axis : order) result.push_back(list[axis]);
  return result;
}

}  // namespace tercel
