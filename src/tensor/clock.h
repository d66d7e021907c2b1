#pragma once

// Time as tensors know it: a tick for each tracked node, and for each 16 KiB of new elements. So
// the age of a pending graph bounds the memory that it pins, and costs nothing to find.

#include <atomic>
#include <cstdint>

namespace tercel {

/// Earlier times are left for nodes that were never tracked.
inline constexpr uint64_t first_tick = uint64_t{1} << 48;

inline std::atomic<uint64_t> tensor_clock = first_tick;

constexpr uint64_t ticks_for(int64_t bytes) { return static_cast<uint64_t>(bytes) >> 14; }

/// Returns the time before.
inline uint64_t advance_clock(uint64_t ticks) {
  return tensor_clock.fetch_add(ticks, std::memory_order_relaxed);
}

inline uint64_t read_clock() { return tensor_clock.load(std::memory_order_relaxed); }

}  // namespace tercel
