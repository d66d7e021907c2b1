#pragma once

#include <mutex>

namespace tercel {

/// While one exists, `fork` in any other thread waits. A child process therefore never inherits a
/// lock that is held, or a plan that is half made, by a thread that it does not have.
class ForkDelay {
 public:
  ForkDelay();
  ForkDelay(const ForkDelay&) = delete;
  ForkDelay& operator=(const ForkDelay&) = delete;
  ~ForkDelay();
};

/// A lock for a mutex that a child process may need too.
class ForkSafeLock {
 public:
  explicit ForkSafeLock(std::mutex& mutex) : lock_(mutex) {}

 private:
  ForkDelay delay_;
  std::scoped_lock<std::mutex> lock_;
};

}  // namespace tercel
