#pragma once

// Products, windows, attention and recurrent layers.

#include "backends/gpu/kernels/kernels.h"

namespace tercel::gpu {

/// Null if there is no kernel for `x`. A fused kind is then spelled out, and any other runs on the
/// host.
Lowering layer_lowering(const Tensor& x);

/// Whether the lowering of `x` takes a group with any elementwise nodes after it.
bool layer_takes_tail(const Tensor& x);

}  // namespace tercel::gpu
