#pragma once

#include "reference/element_loops.h"

namespace tercel::reference {

/// The loop for a cast from or to a minute type. `cast` takes the integers through int8, and the
/// floats to float32 and from float64, so there are no others.
ElementLoop minute_cast_loop(DType from, DType to);

}  // namespace tercel::reference
