#include "serve/metrics.h"

#include <algorithm>
#include <numeric>

#include "core/percentile.h"

namespace tercel::serve {
namespace {

constexpr size_t most_samples = 4096;

double in_seconds(Clock::duration duration) {
  return std::chrono::duration<double>(duration).count();
}

}  // namespace

void Histogram::add(Clock::duration duration) {
  ++buckets[std::ranges::lower_bound(bounds, in_seconds(duration)) - bounds.begin()];
  nanoseconds += std::chrono::nanoseconds(duration).count();
}

int64_t Histogram::count() const {
  return std::accumulate(buckets.begin(), buckets.end(), int64_t{0});
}

void Metrics::record_success(Clock::time_point received, Clock::time_point now) {
  latency.add(now - received);
  const std::scoped_lock lock(mutex_);
  if (samples_.size() < most_samples) samples_.emplace_back();
  samples_[next_sample_++ % most_samples] = {now, now - received};
}

int64_t Metrics::failure_count() const {
  return std::accumulate(failures.begin(), failures.end(), int64_t{0});
}

int64_t Metrics::last_success() const {
  const std::scoped_lock lock(mutex_);
  if (samples_.empty()) return 0;
  const Clock::duration ago = Clock::now() - samples_[(next_sample_ - 1) % most_samples].end;
  return (std::chrono::system_clock::now() - ago).time_since_epoch() / std::chrono::milliseconds(1);
}

LiveLatency Metrics::live(Clock::duration window) const {
  std::vector<double> latencies;
  Clock::time_point oldest = Clock::time_point::max();
  {
    const Clock::time_point start = Clock::now() - window;
    const std::scoped_lock lock(mutex_);
    for (const Sample& sample : samples_) {
      if (sample.end < start) continue;
      latencies.push_back(in_seconds(sample.latency));
      oldest = std::min(oldest, sample.end);
    }
  }
  if (latencies.empty()) return {};
  if (latencies.size() == most_samples) window = Clock::now() - oldest;
  std::ranges::sort(latencies);
  return {.samples = std::ssize(latencies),
          .per_second = static_cast<double>(latencies.size()) / in_seconds(window),
          .p50 = percentile(latencies, 50),
          .p90 = percentile(latencies, 90),
          .p99 = percentile(latencies, 99)};
}

}  // namespace tercel::serve
