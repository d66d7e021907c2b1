#pragma once

#include "tercel/functions.h"

namespace tercel::ops {

/// The mean under `window`. It divides by the taps that fall on `x`, and by those on as much of the
/// window's padding as `counted` has too, if that is given.
Tensor average_pool(const Tensor& x, const Window& window, const Window& counted = {});

/// The `p`-norm under `window`.
Tensor norm_pool(const Tensor& x, const Window& window, double p);

/// For each result of `max_pool`, the row-major offset in `x` of the first element that has it.
Tensor max_pool_offsets(const Tensor& x, const Window& window);

}  // namespace tercel::ops
