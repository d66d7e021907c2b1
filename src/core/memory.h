#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace tercel {

inline constexpr int64_t cache_line_bytes = 64;

using Memory = std::shared_ptr<std::byte>;

/// Uninitialised memory from the heap, aligned to a cache line. Throws `out_of_memory`.
Memory allocate(int64_t bytes);

/// The same for large blocks that stay, such as weights and arenas: on huge pages where the system
/// has them, and handed back to the system when freed.
Memory allocate_pages(int64_t bytes);

/// Hands the free parts of the heap back to the system. It takes milliseconds.
void trim_heap();

}  // namespace tercel
