#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <random>
#include <vector>

namespace tercel::cli {

/// In seconds.
struct Distribution {
  int64_t count = 0;
  double mean = 0;
  double min = 0;
  double p50 = 0;
  double p90 = 0;
  double p99 = 0;
  double max = 0;
};

/// Times, in bounded memory. Past `capacity` of them the percentiles come from a uniform sample,
/// and the other figures stay exact.
class Samples {
 public:
  explicit Samples(size_t capacity) : capacity_(capacity) {}

  void add(double seconds);

  /// Needs at least one time.
  Distribution distribution() const;

 private:
  size_t capacity_;
  std::vector<double> kept_;
  std::minstd_rand random_;
  int64_t count_ = 0;
  double sum_ = 0;
  double min_ = std::numeric_limits<double>::infinity();
  double max_ = 0;
};

}  // namespace tercel::cli
