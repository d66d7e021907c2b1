#pragma once

#include <span>
#include <vector>

#include "ops/slicing.h"
#include "tercel/array_api.h"

namespace tercel::xp {

/// What a key means for a shape: first slices, then a reshape, and then a gather.
struct Key {
  Key(const Shape& indexed, std::span<const Index> entries);

  PerAxis<ops::Stretch> stretches;  ///< One for each axis.
  Shape shape;  ///< Of the slices, with the new axes and without those of integers.

  Axes gathered;                ///< The axes of `shape` that tensors index.
  std::vector<Tensor> indices;  ///< For each of them, int64.
  int landing = 0;              ///< Where the axes of the indices go among the others.
};

/// `indices` as int64. If they are computed already, one outside the axis is refused at once.
Tensor checked_indices(const Tensor& indices, int64_t extent);

}  // namespace tercel::xp
