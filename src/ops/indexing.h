#pragma once

// Gathers and scatters, as `take` and `scatter` on flattened tensors. Negative indices count from
// the end, and one out of range is an error when the graph runs.

#include "tercel/functions.h"

namespace tercel::ops {

/// Each element comes from its own position in `x`, but along `axis` from where `indices` says.
Tensor take_along_axis(const Tensor& x, const Tensor& indices, int64_t axis);
Tensor scatter_along_axis(const Tensor& x, const Tensor& indices, const Tensor& updates,
                          int64_t axis, Merge merge);

/// The last axis of `points` holds coordinates in the axes of `x` that follow the first
/// `batch_rank`, which the two tensors share.
Tensor take_points(const Tensor& x, const Tensor& points, int64_t batch_rank);
Tensor scatter_points(const Tensor& x, const Tensor& points, const Tensor& updates, Merge merge);

/// `take`, for each position in the first `batch_rank` axes, which `x` and `indices` share.
Tensor take_batched(const Tensor& x, const Tensor& indices, int64_t axis, int64_t batch_rank);

/// A new `axis` of length `depth`, which is `on` where the index says and `off` elsewhere. An index
/// that is negative or too large marks no place.
Tensor one_hot(const Tensor& indices, int64_t depth, int64_t axis, const Tensor& on,
               const Tensor& off);

/// Merges the parts of `x` into `count` rows, which start out as `empty`. `segments` spans the
/// first axes of `x`, and names a row for each part, or none if it is negative.
Tensor merge_segments(const Tensor& x, const Tensor& segments, int64_t count, Merge merge,
                      const Tensor& empty);

/// The same, from 0 for a sum, 1 for a product, or else the furthest finite value.
Tensor merge_segments(const Tensor& x, const Tensor& segments, int64_t count, Merge merge);

/// For each of `values` [..., m], how many of the sorted `bounds` [..., n] are below it, or also
/// equal to it. One list of bounds serves values of any shape.
Tensor search_sorted(const Tensor& bounds, const Tensor& values, bool with_equal);

/// `matrices`, with other elements on the main diagonal of each.
Tensor with_diagonal(const Tensor& matrices, const Tensor& diagonal);

/// `from_the_start`, for coordinates in `x`.
Tensor points_from_the_start(const Tensor& points, const Tensor& x);

/// `indices` as int64, with the negative ones moved out of range, where they cannot count from the
/// end.
Tensor from_the_start(const Tensor& indices, int64_t extent);

/// `lengths` as int64. One that is not between 0 and `most` is an error when the graph runs.
Tensor checked_lengths(const Tensor& lengths, int64_t most);

/// `x` with `stretch` in place of some positions along `axis`, which for item `i` of the batch
/// start at `starts[i]`. They go round to the beginning if `wraps`.
Tensor update_each(const Tensor& x, const Tensor& stretch, const Tensor& starts, int axis,
                   bool wraps);

/// Reverses the first `lengths[i]` steps of each sequence `i`, and leaves the others in place.
Tensor reverse_sequences(const Tensor& x, const Tensor& lengths, int64_t time_axis,
                         int64_t batch_axis);

}  // namespace tercel::ops
