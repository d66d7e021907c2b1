#pragma once

#include "tercel/functions.h"

namespace tercel::ops {

/// Adds each element of `x`, times `weights`, to the place of the window that it stands for: the
/// transpose of `conv` on an input with the spatial `extents`. `weights` is [channels, outputs /
/// groups, window...]. With the extents given, `pad_after` plays no part.
Tensor conv_transpose(const Tensor& x, const Tensor& weights, const Window& window,
                      const Shape& extents, int64_t groups);

}  // namespace tercel::ops
