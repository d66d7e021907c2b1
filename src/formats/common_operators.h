#pragma once

// Operators that several formats have with the same operands, which each comment lists.

#include "program/call.h"

namespace tercel {

/// (condition, x, y)
Tensor choose(const Call& call);
/// (x, y...)
Tensor add_all(const Call& call);
/// (x, y...), with the attribute "equation" in Einstein's notation
Tensor sum_by_equation(const Call& call);

/// (x, axis)
Tensor add_axis(const Call& call);
/// (x, the axes in their new order)
Tensor permute_axes(const Call& call);
/// (x, axes)
Tensor reverse_axes(const Call& call);
/// (x, shape)
Tensor broadcast_to_shape(const Call& call);
/// (x, lengths, axis)
std::vector<Tensor> split_by_lengths(const Call& call);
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
