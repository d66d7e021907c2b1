#pragma once

#include <algorithm>

#include "core/fail.h"
#include "core/shapes.h"
#include "tercel/array_api.h"

namespace tercel::xp {

/// The axes, counted from the start. Throws if one is missing or repeated.
inline Axes resolve_axes(const AnyAxes& axes, int rank) {
  if (!axes) return axis_range(0, rank);
  Axes resolved;
  for (const int axis : *axes) {
    const int counted = resolve_axis(axis, rank);
    require(std::ranges::count(resolved, counted) == 0, "the axes {} repeat one", *axes);
    resolved.push_back(counted);
  }
  return resolved;
}

/// Those that are not among the resolved `axes`, in order.
inline Axes other_axes(const Axes& axes, int rank) {
  Axes others;
  for (int axis = 0; axis < rank; ++axis) {
    if (std::ranges::count(axes, axis) == 0) others.push_back(axis);
  }
  return others;
}

template <class T>
PerAxis<T> joined(PerAxis<T> first, const PerAxis<T>& second) {
  for (const T& item : second) first.push_back(item);
  return first;
}

inline Tensor flattened(const Tensor& x) { return reshape(x, {x.size()}); }

}  // namespace tercel::xp
