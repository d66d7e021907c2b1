#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <mutex>
#include <vector>

#include "serve/request.h"

namespace tercel::serve {

/// Durations, counted in buckets. Any number of threads may add to it.
struct Histogram {
  /// Upper bounds in seconds. One more bucket takes the rest.
  static constexpr std::array bounds{25e-6,  50e-6, 100e-6, 250e-6, 500e-6, 1e-3,
                                     2.5e-3, 5e-3,  10e-3,  25e-3,  50e-3,  0.1,
                                     0.25,   0.5,   1.0,    2.5,    5.0,    10.0};

  void add(Clock::duration duration);
  int64_t count() const;

  std::array<std::atomic<int64_t>, bounds.size() + 1> buckets{};
  std::atomic<int64_t> nanoseconds = 0;  ///< Of all of them together.
};

/// Of the requests that succeeded lately. Times are in seconds, and all are 0 if there was none.
struct LiveLatency {
  int64_t samples = 0;
  double per_second = 0;
  double p50 = 0;
  double p90 = 0;
  double p99 = 0;
};

/// What became of the requests to one model, through all of its replacements.
class Metrics {
 public:
  void record_success(Clock::time_point received, Clock::time_point now);
  void record_failure(Fault fault) { ++failures[static_cast<size_t>(fault)]; }

  int64_t failure_count() const;
  /// In milliseconds since 1970, or 0 if there was none.
  int64_t last_success() const;
  /// Over the last `window`, or the last 4,096 requests if those took less.
  LiveLatency live(Clock::duration window = std::chrono::seconds(10)) const;

  Histogram latency;  ///< Of each success, from its last byte to its result.
  Histogram waiting;  ///< Of each request that ran, until its run began.
  Histogram running;  ///< Of each run, which a batch shares.
  std::array<std::atomic<int64_t>, fault_count> failures{};
  /// Of the successes. A request counts as one row, unless it could have joined a batch.
  std::atomic<int64_t> rows = 0;
  std::atomic<int64_t> pending = 0;  ///< Accepted, and not yet answered.
  std::atomic<int64_t> loads = 0;
  std::atomic<int64_t> failed_loads = 0;

 private:
  struct Sample {
    Clock::time_point end;
    Clock::duration latency;
  };

  mutable std::mutex mutex_;
  std::vector<Sample> samples_;
  size_t next_sample_ = 0;
};

}  // namespace tercel::serve
