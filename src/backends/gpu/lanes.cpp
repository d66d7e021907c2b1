#include "backends/gpu/lanes.h"

#include <algorithm>

namespace tercel::gpu {

void LanePool::Return::operator()(Lane* lane) const {
  const std::scoped_lock lock(pool->mutex_);
  pool->idle_.emplace_back(lane);
  pool->returned_.notify_one();
}

LanePool::Lease LanePool::lease(int64_t bytes) {
  std::unique_lock lock(mutex_);
  returned_.wait(lock, [&] { return !idle_.empty() || lanes_ != most_lanes_; });
  if (idle_.empty()) {
    idle_.push_back(std::make_unique<Lane>(Lane{device_.driver().make_queue()}));
    ++lanes_;
  }
  Lease lane(idle_.back().release(), {this});
  idle_.pop_back();
  lock.unlock();
  if (!lane->memory || lane->bytes < bytes) {
    // With room to spare, for shapes that grow a little at each run.
    const int64_t grown = std::max(bytes, lane->bytes + lane->bytes / 4);
    lane->memory.reset();
    lane->bytes = 0;
    lane->memory = device_.buffers().allocate(grown);
    lane->bytes = grown;
  }
  return lane;
}

}  // namespace tercel::gpu
