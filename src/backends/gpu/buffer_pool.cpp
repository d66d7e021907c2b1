#include "backends/gpu/buffer_pool.h"

#include <algorithm>
#include <bit>

#include "core/shapes.h"
#include "tercel/error.h"

namespace tercel::gpu {
namespace {

/// Eight sizes to each doubling, so that shapes which grow slowly share buffers.
int64_t size_class(int64_t bytes) {
  const auto step = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(bytes)) / 8);
  return round_up(std::max<int64_t>(bytes, 1), std::max<int64_t>(step, 512));
}

}  // namespace

Buffer BufferPool::lease(int64_t bytes) {
  const int64_t size = size_class(bytes);
  Buffer buffer;
  {
    const std::scoped_lock lock(mutex_);
    if (const auto found = idle_.find(size); found != idle_.end() && !found->second.empty()) {
      buffer = std::move(found->second.back());
      found->second.pop_back();
      idle_bytes_ -= size;
    }
  }
  if (!buffer) buffer = allocate(size);
  const Address* start = buffer.get();
  return {start, [this, size, owned = std::move(buffer)](const Address*) mutable {
            give_back(std::move(owned), size);
          }};
}

Buffer BufferPool::allocate(int64_t bytes) {
  bytes = std::max<int64_t>(bytes, 1);
  try {
    return driver_.allocate(bytes);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::out_of_memory) throw;
  }
  free_idle();
  return driver_.allocate(bytes);
}

// When it is full, it starts over: what it holds may be of sizes that never come again.
void BufferPool::give_back(Buffer buffer, int64_t bytes) {
  if (bytes > most_idle_bytes_) return;
  const std::scoped_lock lock(mutex_);
  if (idle_bytes_ + bytes > most_idle_bytes_) {
    idle_.clear();
    idle_bytes_ = 0;
  }
  idle_[bytes].push_back(std::move(buffer));
  idle_bytes_ += bytes;
}

void BufferPool::free_idle() {
  const std::scoped_lock lock(mutex_);
  idle_.clear();
  idle_bytes_ = 0;
}

}  // namespace tercel::gpu
