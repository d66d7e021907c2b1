#pragma once

#include <mutex>
#include <random>
#include <vector>

#include "tercel/session.h"

namespace tercel {

/// Keeps the times of runs in bounded memory. Thread-safe.
///
/// Runs are kept in groups, of one at first. When there are too many, neighbours merge. So the sums
/// stay exact, but for the one group in which the warm-up ends, and each group keeps one of its
/// times for the percentiles.
class RunRecorder {
 public:
  static constexpr size_t most_groups = 50'000;

  void add(double seconds);
  RunTimes times() const;

 private:
  struct Group {
    double sum = 0;
    double sample = 0;
  };

  mutable std::mutex mutex_;
  std::vector<Group> groups_;
  int64_t runs_per_group_ = 1;
  int64_t runs_ = 0;
  std::minstd_rand random_;
};

}  // namespace tercel
