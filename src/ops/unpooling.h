#pragma once

// Putting back into images what windows took out of them.

#include "tercel/functions.h"

namespace tercel::ops {

/// Adds up `columns` [batch, channels * taps, places] in images with those spatial `extents`.
Tensor fold_columns(const Tensor& columns, const Shape& extents, const Window& window);

/// Zeros of that `shape`, with each element of `x` at its row-major offset.
Tensor unpool(const Tensor& x, const Tensor& offsets, const Shape& shape);

/// Whether a pool over `shape` can have given these row-major `offsets`: each lies under its own
/// place of the window.
Tensor lie_under_window(const Tensor& offsets, const Shape& shape, const Window& window);

}  // namespace tercel::ops
