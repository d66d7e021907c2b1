#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace tercel {

inline constexpr int64_t cache_line_bytes = 64;

using Memory = std::shared_ptr<std::byte>;

/// Uninitialised memory from the heap, aligned to a cache line. Throws `out_of_memory`.
Memory allocate(int64_t bytes);

/// The same for large blocks that stay, such as weights and arenas. They go back to the system when
/// they are freed.
Memory allocate_pages(int64_t bytes);

/// Asks for huge pages under such a block: at the first touch, or in the background for what has
/// been touched already.
void prefer_huge_pages(const Memory& block, int64_t bytes);

/// Faults in memory that is about to be written, all at once.
void populate(std::byte* start, int64_t bytes);

/// Hands the free parts of the heap back to the system. It takes milliseconds.
void trim_heap();

}  // namespace tercel
