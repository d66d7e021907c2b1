#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "backends/gpu/device.h"

namespace tercel::gpu {

/// What one run needs to itself: a queue, and working memory.
struct Lane {
  std::unique_ptr<Queue> queue;
  Buffer memory;
  int64_t bytes = 0;
};

/// As many lanes as have run at once, each as large as the largest plan that it has served.
class LanePool {
 public:
  struct Return {
    LanePool* pool;
    void operator()(Lane* lane) const;
  };
  using Lease = std::unique_ptr<Lane, Return>;

  LanePool(Device& device, std::optional<int> most_lanes)
      : device_(device), most_lanes_(most_lanes) {}

  /// Waits if the most lanes that it may have are all in use.
  Lease lease(int64_t bytes);

 private:
  Device& device_;
  std::optional<int> most_lanes_;
  std::mutex mutex_;
  std::condition_variable returned_;
  std::vector<std::unique_ptr<Lane>> idle_;
  int lanes_ = 0;
};

}  // namespace tercel::gpu
