#pragma once

// Operators that several formats have with the same operands, which each comment lists.

#include "program/call.h"

namespace tercel {

/// (x, a count for each axis)
Tensor tile_axes(const Call& call);
/// (x, shifts, axes)
Tensor roll_axes(const Call& call);
/// (x). Gives int64 [count, axes].
Tensor coordinates_of_true(const Call& call);
/// (points, values, shape). Values at one point add up.
Tensor scatter_into_zeros(const Call& call);
/// (points, shape, values, the value elsewhere)
Tensor sparse_to_dense(const Call& call);

}  // namespace tercel
