#pragma once

// Kernels are written once, in the C that OpenCL and CUDA share. A prelude supplies the rest:
//
//   i8 ... u64, f32, f64   the types; `Index` is as wide as the kernel's largest offset needs
//   GROUP, ITEM, ITEMS     the group's number, the work-item's within it, and their count
//   GLOBAL, IN_LOCAL       qualify pointers;  LOCAL declares an array that a group shares
//   FUNCTION, BARRIER()    begins a helper;  waits for the group, and its writes to local memory
//   IS_CUDA                0 or 1
//   quotient, rest         division of indices that are not negative
//
// Nothing is contracted, so a multiply-add must be written as `fma`.

#include <string>

#include "backends/gpu/driver.h"

namespace tercel::gpu {

std::string prelude(Dialect dialect);

}  // namespace tercel::gpu
