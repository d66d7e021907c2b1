#include "core/fork_delay.h"

#include <pthread.h>

#include <atomic>
#include <chrono>
#include <mutex>
#include <thread>

namespace tercel {
namespace {

std::mutex gate;  // held across a fork, so that no new delay begins
std::atomic<int> delaying_threads = 0;
thread_local int own_delays = 0;

void before_fork() {
  gate.lock();
  while (delaying_threads > (own_delays > 0 ? 1 : 0)) {
    std::this_thread::sleep_for(std::chrono::microseconds(100));
  }
}

void after_fork() { gate.unlock(); }

[[maybe_unused]] const int registered = pthread_atfork(before_fork, after_fork, after_fork);

}  // namespace

ForkDelay::ForkDelay() {
  if (own_delays++ > 0) return;
  const std::scoped_lock lock(gate);
  ++delaying_threads;
}

ForkDelay::~ForkDelay() {
  if (--own_delays == 0) --delaying_threads;
}

}  // namespace tercel
