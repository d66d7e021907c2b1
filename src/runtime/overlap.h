#pragma once

#include <span>

#include "tercel/array.h"

namespace tercel {

/// Whether an output shares memory with an input or with another output. Allocates nothing once the
/// thread has seen that many arrays.
bool any_output_overlaps(std::span<const Array> inputs, std::span<const Array> outputs);

}  // namespace tercel
