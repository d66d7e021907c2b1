#pragma once

// Where a value's elements lie. The IR's shapes are logical; a layout gives them strides, so that
// views cost nothing and each kernel can pick the order of axes that suits it.

#include <optional>
#include <span>

#include "core/shapes.h"
#include "graph/node.h"

namespace tercel {

struct Layout {
  Shape shape;
  Strides strides;
  int64_t offset = 0;  ///< In elements, from the start of a buffer.

  /// Without gaps, with the axes in `order` from the outermost to the innermost.
  static Layout dense(const Shape& shape, const Axes& order);
  static Layout row_major(const Shape& shape) { return {shape, row_major_strides(shape)}; }

  auto fields() const { return std::tie(shape, strides, offset); }
  int rank() const { return shape.size(); }
  bool is_dense(const Axes& order) const;
  bool is_contiguous_along(int axis) const { return shape[axis] == 1 || strides[axis] == 1; }

  /// The axes from the outermost in memory to the innermost.
  Axes order() const;

  Layout permuted(const Axes& order) const;
  Layout broadcast(const Shape& to) const;
  Layout sliced(int axis, int64_t start, int64_t count, int64_t step = 1) const;
  /// None if the elements would have to move.
  std::optional<Layout> reshaped(const Shape& to) const;
  /// The order nearest to its own in which, once dense, it can be reshaped to `to`.
  Axes order_for_reshape(const Shape& to) const;
  /// Some of the axes, at position 0 of the others.
  Layout axes(int first, int last) const;

  /// The layout of the view node `x`, whose operand has this one. None if it needs a copy.
  std::optional<Layout> through(const Tensor& x) const;
};

/// Batch, spatial axes, channels.
Axes channels_last(int rank);

/// `order`, with the `innermost` axes moved to its end.
Axes with_innermost(const Axes& order, const Axes& innermost);

/// Drops the axes of extent 1 from layouts of one shape, and merges neighbours wherever all agree
/// that they are one run. The elements keep their row-major order.
void collapse(std::span<Layout> layouts);

inline Layout collapsed(Layout layout) {
  collapse({&layout, 1});
  return layout;
}

}  // namespace tercel
