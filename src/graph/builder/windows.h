#pragma once

#include "tercel/tensor.h"
#include "tercel/window.h"

namespace tercel {

/// Throws unless `window` has one axis for each spatial axis of `x`, with positive sizes and steps,
/// and with numbers too small to overflow.
void check_window(const Window& window, const Tensor& x);

int64_t tap_count(const Window& window);

/// For each result of `max_pool`, the row-major offset in `x` of the first element that has it.
Tensor max_pool_offsets(const Tensor& x, const Window& window);

}  // namespace tercel
