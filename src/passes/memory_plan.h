#pragma once

#include <span>

#include "tercel/report.h"

namespace tercel {

/// Gives each buffer an offset, aligned to a cache line, such that two overlap only if their
/// lifetimes do not. Returns the size of the arena. Takes O(n log n).
int64_t plan_memory(std::span<BufferReport> buffers);

/// The same, but no two overlap.
int64_t place_apart(std::span<BufferReport> buffers);

}  // namespace tercel
