#pragma once

#include "backends/places.h"

namespace tercel {

/// Room for a tensor's elements. In cached mode it is a buffer that an earlier tensor left, if one
/// fits. Each thread keeps up to 256 MiB of the buffers that it frees.
Array allocate_elements(DType dtype, const Shape& shape);
/// The same on a GPU, whose buffers all threads share, or on the host if `device` is null.
Array allocate_elements(gpu::Device* device, DType dtype, const Shape& shape);

}  // namespace tercel
