#pragma once

#include <map>
#include <mutex>
#include <vector>

#include "backends/gpu/driver.h"

namespace tercel::gpu {

/// Keeps the buffers of arrays that have gone, since a driver takes long to make one. A loop then
/// meets the same addresses again, which a replay needs. Thread-safe.
class BufferPool {
 public:
  BufferPool(Driver& driver, int64_t most_idle_bytes)
      : driver_(driver), most_idle_bytes_(most_idle_bytes) {}

  /// A buffer that comes back here when it is dropped.
  Buffer lease(int64_t bytes);
  /// One that goes back to the driver. If memory is short, the idle ones go first.
  Buffer allocate(int64_t bytes);

 private:
  void give_back(Buffer buffer, int64_t bytes);
  void free_idle();

  Driver& driver_;
  int64_t most_idle_bytes_;
  std::mutex mutex_;
  std::map<int64_t, std::vector<Buffer>> idle_;  // by size
  int64_t idle_bytes_ = 0;
};

}  // namespace tercel::gpu
