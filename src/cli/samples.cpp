#include "cli/samples.h"

#include <algorithm>

#include "core/percentile.h"

namespace tercel::cli {

void Samples::add(double seconds) {
  if (kept_.size() < capacity_) {
    kept_.push_back(seconds);
  } else {
    // Reservoir sampling: every time so far has the same chance of being among those kept.
    const size_t slot = std::uniform_int_distribution<size_t>(0, count_)(random_);
    if (slot < capacity_) kept_[slot] = seconds;
  }
  ++count_;
  sum_ += seconds;
  min_ = std::min(min_, seconds);
  max_ = std::max(max_, seconds);
}

Distribution Samples::distribution() const {
  std::vector<double> sorted = kept_;
  std::ranges::sort(sorted);
  return {.count = count_,
          .mean = sum_ / static_cast<double>(count_),
          .min = min_,
          .p50 = percentile(sorted, 50),
          .p90 = percentile(sorted, 90),
          .p99 = percentile(sorted, 99),
          .max = max_};
}

}  // namespace tercel::cli
