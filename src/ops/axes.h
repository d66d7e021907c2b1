#pragma once

// Views that operators need again and again.

#include "tercel/functions.h"

namespace tercel::ops {

/// A list with one entry, or one for each position along `axis` of `x`, shaped to broadcast there.
Tensor along(const Tensor& list, int64_t axis, const Tensor& x);

/// The position of each element of `x` along `axis`, as int64, shaped to broadcast against `x`.
Tensor positions(const Tensor& x, int64_t axis);

/// `x` with one axis in another place, and the others in their order.
Tensor move_axis(const Tensor& x, int64_t from, int64_t to);

/// `x` backwards along `axis`.
Tensor flip(const Tensor& x, int64_t axis);

/// The part of `x` at one position of `axis`, without that axis.
Tensor select(const Tensor& x, int64_t axis, int64_t position);

/// Joins tensors of one shape along a new axis.
Tensor stack(std::span<const Tensor> parts, int64_t axis);

/// Makes one axis of those from `first` up to, and without, `last`.
Tensor merge_axes(const Tensor& x, int first, int last);

/// Makes two axes of one, the first of them of length `parts`.
Tensor split_axis(const Tensor& x, int64_t axis, int64_t parts);

/// Repeats each position along `axis`, `count` times in a row.
Tensor repeat(const Tensor& x, int64_t axis, int64_t count);

/// Repeats the whole of `axis`, `count` times.
Tensor tile(const Tensor& x, int64_t axis, int64_t count);

/// What fills the gaps in a tensor of any type: 0, false or the empty string.
Tensor zero_of(DType dtype);

/// Pads one axis with `value`. A negative amount crops.
Tensor pad_axis(const Tensor& x, int64_t axis, int64_t before, int64_t after, const Operand& value);

}  // namespace tercel::ops
