#include "ops/strided.h"

#include <algorithm>

#include "core/fail.h"
#include "ops/axes.h"

namespace tercel::ops {
namespace {

/// No tensor unless the axes are those of a dense block, in some order.
Tensor as_block(const Tensor& storage, const Shape& shape, const Strides& strides, int64_t offset) {
  Axes order = axis_range(0, shape.size());
  std::ranges::stable_sort(order, std::greater(), [&](int axis) { return strides[axis]; });
  const Shape stored = permuted(shape, order);
  const Strides dense = row_major_strides(stored);
  for (int i = 0; i < stored.size(); ++i) {
    if (stored[i] != 1 && dense[i] != strides[order[i]]) return {};
  }
  return permute_dims(reshape(slice(storage, 0, offset, element_count(shape)), stored),
                      inverse_of(order));
}

}  // namespace

Tensor strided(const Tensor& storage, const Shape& shape, const Strides& strides, int64_t offset) {
  require(shape.size() == strides.size(), "the strides {} do not fit the shape {}", strides, shape);
  if (element_count(shape) == 0) return reshape(slice(storage, 0, 0, 0), shape);
  Shape distinct = shape;
  int64_t last = element_count({offset});
  for (int axis = 0; axis < shape.size(); ++axis) {
    last += element_count({shape[axis] - 1, strides[axis]});
    if (strides[axis] == 0) distinct[axis] = 1;
  }
  require(last < storage.size(), "{} with the strides {} from {} on does not fit in {} elements",
          shape, strides, offset, storage.size());

  if (const Tensor block = as_block(storage, distinct, strides, offset))
    return broadcast_to(block, shape);
  Tensor offsets = full(DType::i64, distinct, static_cast<double>(offset));
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (distinct[axis] > 1) offsets = offsets + positions(offsets, axis) * strides[axis];
  }
  return broadcast_to(take(storage, offsets, 0), shape);
}

}  // namespace tercel::ops
