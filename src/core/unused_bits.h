#pragma once

// Kernels assume that a boolean is 0 or 1, and that an element narrower than its byte leaves the
// other bits clear. Bytes from outside may be anything.

#include "tercel/array.h"

namespace tercel {

bool has_unused_bits_set(const Array& array);

/// In place. A boolean that was not 0 becomes 1.
void clear_unused_bits(const Array& array);

}  // namespace tercel
