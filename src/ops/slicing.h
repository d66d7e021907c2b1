#pragma once

// Parts of a tensor, as views.

#include <optional>
#include <span>
#include <vector>

#include "tercel/functions.h"

namespace tercel::ops {

/// Evenly spaced positions along one axis.
struct Stretch {
  int64_t start;
  int64_t count;
  int64_t step;
};

/// What Python's `start:stop:step` leaves of an axis.
Stretch stretch_of(std::optional<int64_t> start, std::optional<int64_t> stop, int64_t step,
                   int64_t extent);
Tensor slice_range(const Tensor& x, int64_t axis, std::optional<int64_t> start,
                   std::optional<int64_t> stop, int64_t step = 1);

/// A position that may count from the end. Throws if it is outside the axis.
int64_t resolve_position(int64_t position, int64_t extent);

/// The entries between the brackets of NumPy's basic indexing. Bit `i` of a mask is about entry
/// `i`.
struct StridedSlice {
  std::vector<int64_t> begin;
  std::vector<int64_t> end;
  std::vector<int64_t> strides;
  int64_t begin_mask = 0;     ///< The start is left out.
  int64_t end_mask = 0;       ///< The stop is left out.
  int64_t ellipsis_mask = 0;  ///< It is `...`.
  int64_t new_axis_mask = 0;  ///< It is `None`.
  int64_t shrink_mask = 0;    ///< It is the one position `begin`.
};

Tensor strided_slice(const Tensor& x, const StridedSlice& key);

/// The box with a corner at `starts`. An extent of -1 reaches to the end of its axis.
Tensor slice_box(const Tensor& x, const Shape& starts, const Shape& extents);

/// Parts that make up the whole of `axis`. One length may be -1, for what the others leave.
std::vector<Tensor> split(const Tensor& x, int64_t axis, std::span<const int64_t> lengths);
std::vector<Tensor> split_evenly(const Tensor& x, int64_t axis, int64_t parts);

/// The converse of `stack`.
std::vector<Tensor> unstack(const Tensor& x, int64_t axis);

}  // namespace tercel::ops
