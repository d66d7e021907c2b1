#include "ops/blocks.h"

#include <algorithm>

#include "core/fail.h"
#include "core/shapes.h"
#include "ops/axes.h"

namespace tercel::ops {
namespace {

/// How the blocks on the axes of `shape` from `first` on are taken apart.
struct Blocks {
  /// The places in a block become axes of their own, from `landing` on.
  Blocks(const Shape& shape, int first, const Shape& block, int landing)
      : split(shape.range(0, first)), order(axis_range(0, first)) {
    for (int axis = first; axis < shape.size(); ++axis) {
      const int i = axis - first;
      order.push_back(split.size());
      split.push_back(shape[axis]);
      if (i >= block.size()) continue;
      require(shape[axis] % block[i] == 0, "blocks of {} do not fit a tensor of shape {}", block,
              shape);
      split.back() /= block[i];
      order.insert(landing + i, split.size());
      split.push_back(block[i]);
    }
  }

  Tensor apart(const Tensor& x) const { return permute_dims(reshape(x, split), order); }
  Tensor together(const Tensor& x) const {
    return permute_dims(reshape(x, permuted(split, order)), inverse_of(order));
  }

  Shape split;  ///< With each blocked axis as two: which block, and where in it.
  Axes order;
};

Shape cube(const Tensor& x, int64_t size) {
  require(x.rank() > 2 && size > 0, "blocks of size {} do not fit an image of shape {}", size,
          x.shape());
  return Shape::filled(x.rank() - 2, size);
}

int landing_of(BlockOrder order) { return order == BlockOrder::blocks_first ? 1 : 2; }

/// The shape of `x` once the blocks in its `deep` axis are spread over the axes after that.
Shape spread_shape(const Tensor& x, int deep, const Shape& block) {
  Shape shape = x.shape();
  require(shape[deep] % element_count(block) == 0, "blocks of {} do not fit a tensor of shape {}",
          block, shape);
  shape[deep] /= element_count(block);
  for (int i = 0; i < block.size(); ++i)
    shape[deep + 1 + i] = element_count({shape[deep + 1 + i], block[i]});
  return shape;
}

void check_margins(const Tensor& x, const Shape& block, const Shape& before, const Shape& after) {
  bool fits =
      block.size() < x.rank() && before.size() == block.size() && after.size() == block.size();
  for (int i = 0; fits && i < block.size(); ++i)
    fits = block[i] > 0 && before[i] >= 0 && after[i] >= 0;
  require(fits, "blocks of {} with the margins {} and {} do not fit {}", block, before, after,
          x.shape());
}

}  // namespace

Tensor depth_to_space(const Tensor& x, int64_t size, BlockOrder order) {
  const Shape block = cube(x, size);
  const Shape shape = spread_shape(x, 1, block);
  return reshape(Blocks(shape, 2, block, landing_of(order)).together(x), shape);
}

Tensor space_to_depth(const Tensor& x, int64_t size, BlockOrder order) {
  const Shape block = cube(x, size);
  return merge_axes(Blocks(x.shape(), 2, block, landing_of(order)).apart(x), 1, x.rank());
}

Tensor space_to_batch(const Tensor& x, const Shape& block, const Shape& before, const Shape& after,
                      const Operand& value) {
  check_margins(x, block, before, after);
  Shape leading = Shape::filled(x.rank(), 0);
  Shape trailing = leading;
  std::ranges::copy(before, leading.begin() + 1);
  std::ranges::copy(after, trailing.begin() + 1);
  const Tensor padded = pad(x, leading, trailing, value);
  return merge_axes(Blocks(padded.shape(), 1, block, 0).apart(padded), 0, block.size() + 1);
}

Tensor batch_to_space(const Tensor& x, const Shape& block, const Shape& before,
                      const Shape& after) {
  check_margins(x, block, before, after);
  const Shape shape = spread_shape(x, 0, block);
  Tensor y = reshape(Blocks(shape, 1, block, 0).together(x), shape);
  for (int i = 0; i < block.size(); ++i) {
    require(after[i] <= shape[i + 1] - before[i], "cannot crop {} and {} from {}", before, after,
            shape);
    y = slice(y, i + 1, before[i], shape[i + 1] - before[i] - after[i]);
  }
  return y;
}

}  // namespace tercel::ops
