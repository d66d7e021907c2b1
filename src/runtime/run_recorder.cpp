#include "runtime/run_recorder.h"

#include <algorithm>
#include <optional>

#include "core/fail.h"
#include "core/fork_delay.h"
#include "core/percentile.h"

namespace tercel {

// Samples are drawn at random, since a fixed stride would see one phase of a cycle of inputs.
void RunRecorder::add(double seconds) {
  const ForkSafeLock lock(mutex_);
  const auto one_in = [&](int64_t count) {
    return std::uniform_int_distribution<int64_t>(1, count)(random_) == 1;
  };
  groups_.reserve(most_groups);  // so that later runs allocate nothing
  if (runs_ == runs_per_group_ * int64_t{most_groups}) {
    for (size_t i = 0; i < most_groups / 2; ++i) {
      const Group first = groups_[2 * i];
      const Group second = groups_[2 * i + 1];
      groups_[i] = {first.sum + second.sum, one_in(2) ? first.sample : second.sample};
    }
    groups_.resize(most_groups / 2);
    runs_per_group_ *= 2;
  }
  const int64_t earlier_in_group = runs_ % runs_per_group_;
  if (earlier_in_group == 0) groups_.emplace_back();
  groups_.back().sum += seconds;
  if (one_in(earlier_in_group + 1)) groups_.back().sample = seconds;
  ++runs_;
}

RunTimes RunRecorder::times() const {
  std::optional<ForkSafeLock> lock(std::in_place, mutex_);
  if (runs_ == 0) return {};
  RunTimes times{.iterations = runs_, .warmup_iter = runs_ / 5};
  std::vector<double> samples;
  for (int64_t start = 0; const Group& group : groups_) {
    const int64_t warm = std::clamp<int64_t>(times.warmup_iter - start, 0, runs_per_group_);
    const double share = static_cast<double>(warm) / static_cast<double>(runs_per_group_);
    times.warmup_time += group.sum * share;
    times.remain_time += group.sum * (1 - share);
    if (warm == 0) samples.push_back(group.sample);
    start += runs_per_group_;
  }
  lock.reset();
  times.total_time = times.warmup_time + times.remain_time;
  times.avg_time = times.remain_time / static_cast<double>(times.iterations - times.warmup_iter);
  std::ranges::sort(samples);
  times.p50_time = percentile(samples, 50);
  times.p90_time = percentile(samples, 90);
  times.p99_time = percentile(samples, 99);
  return times;
}

std::string describe(const SessionStats& stats) {
  std::string report =
      fmt::format("Backend  {} on {} with {} thread{}: {}\n", stats.backend, stats.device,
                  stats.threads, stats.threads == 1 ? "" : "s", stats.backend_reason);
  if (stats.iterations == 0) return report + "No runs are recorded.";
  report += fmt::format(
      "Runs     {} in {:.4g} s\n"
      "Warm-up  {} in {:.4g} s\n"
      "Others   {} in {:.4g} s\n"
      "Each     {:.4g} ms on average; p50 {:.4g} ms, p90 {:.4g} ms, p99 {:.4g} ms",
      stats.iterations, stats.total_time, stats.warmup_iter, stats.warmup_time,
      stats.iterations - stats.warmup_iter, stats.remain_time, stats.avg_time * 1e3,
      stats.p50_time * 1e3, stats.p90_time * 1e3, stats.p99_time * 1e3);
  if (stats.too_few_runs()) report += "\nFewer than 10 runs are too few to go by.";
  return report;
}

}  // namespace tercel
