#pragma once

#include "tercel/tensor.h"
#include "tercel/window.h"

namespace tercel {

/// Throws unless `window` has one axis for each spatial axis of `x`, with positive sizes and steps,
/// and with numbers too small to overflow.
void check_window(const Window& window, const Tensor& x);

int64_t tap_count(const Window& window);

}  // namespace tercel
