#include "backends/gpu/kernels/layers.h"

namespace tercel::gpu {

Lowering layer_lowering(const Tensor& /*x*/, const Traits& /*traits*/) { return nullptr; }

bool layer_takes_tail(const Tensor& /*x*/) { return false; }

}  // namespace tercel::gpu
