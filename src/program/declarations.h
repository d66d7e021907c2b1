#pragma once

// What a model's declaration of an input or an output allows.

#include <algorithm>
#include <span>

#include "tercel/model.h"

namespace tercel {

/// Whether the shape has the declared rank and fixed extents.
inline bool fits(const Shape& shape, const ValueInfo& info) {
  return !info.shape ||
         std::ranges::equal(shape, *info.shape, [](int64_t extent, const Dimension& axis) {
           return axis.extent.value_or(extent) == extent;
         });
}

/// Whether each is a tensor that has to be there, with a number for each axis from `first_axis` on.
inline bool have_fixed_shapes(std::span<const ValueInfo> values, size_t first_axis = 0) {
  return std::ranges::all_of(values, [&](const ValueInfo& info) {
    if (!info.is_plain_tensor() || !info.shape) return false;
    const std::span axes = std::span(*info.shape).subspan(std::min(first_axis, info.shape->size()));
    return std::ranges::all_of(axes, [](const Dimension& axis) { return axis.extent.has_value(); });
  });
}

/// Whether all inputs and outputs are tensors that have to be there.
inline bool has_only_tensors(const Model& model) {
  return std::ranges::all_of(model.inputs(), &ValueInfo::is_plain_tensor) &&
         std::ranges::all_of(model.outputs(), &ValueInfo::is_plain_tensor);
}

}  // namespace tercel
