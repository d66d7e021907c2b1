#pragma once

#include "tercel/functions.h"

namespace tercel::ops {

/// The mean under `window`. It divides by the taps that fall on `x`, and by those on as much of the
/// window's padding as `counted` has too, if that is given.
Tensor average_pool(const Tensor& x, const Window& window, const Window& counted = {});

/// The `p`-norm under `window`.
Tensor norm_pool(const Tensor& x, const Window& window, double p);

}  // namespace tercel::ops
