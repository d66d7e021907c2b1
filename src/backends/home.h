#pragma once

#include <cstddef>
#include <cstdint>

namespace tercel {

/// Where a buffer is during a run.
struct Home {
  enum class Space : uint8_t { arena, constant, input, output };
  Space space = Space::arena;
  int64_t position = 0;           ///< The offset in the arena, or the index among its own kind.
  std::byte* constant = nullptr;  ///< In host memory.
};

/// An address that only a run can resolve. The default is no place, which resolves to null.
struct Place {
  int buffer = -1;
  int64_t offset = 0;  ///< In bytes.
};

}  // namespace tercel
