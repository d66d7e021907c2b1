#pragma once

#include "tercel/array.h"

namespace tercel {

/// Room for a tensor's elements. In cached mode it is a buffer that an earlier tensor left, if one
/// fits. Each thread keeps up to 256 MiB of the buffers that it frees.
Array allocate_elements(DType dtype, const Shape& shape);

}  // namespace tercel
