#include "cli/timing.h"

#include "core/stopwatch.h"
#include "runtime/trial_runs.h"

namespace tercel::cli {
namespace {

constexpr double default_warmup_seconds = 0.2;
// Enough for about 650 runs above the 99th percentile.
constexpr size_t kept_run_times = 65536;

}  // namespace

int64_t repeat(std::optional<int64_t> runs, double seconds, const std::function<void()>& step) {
  Stopwatch stopwatch;
  int64_t done = 0;
  for (double spent = 0; runs ? done < *runs : done == 0 || spent < seconds; ++done) {
    step();
    spent += stopwatch.lap();
  }
  return done;
}

Timing time_runs(const Session& session, const Inputs& inputs, const BenchFlags& flags) {
  const std::function<void()> run = repeatable_run(session, inputs.values());
  const auto timed_run = [&] {
    Stopwatch stopwatch;
    run();
    return stopwatch.lap();
  };

  Timing timing;
  try {
    timing.first_run_seconds = timed_run();
  } catch (const Error& error) {
    throw Error(error.code(), inputs.explain(error));
  }
  timing.warmup_runs = repeat(flags.warmup_runs, default_warmup_seconds, timed_run);
  Samples times(kept_run_times);
  repeat(flags.runs, flags.seconds, [&] { times.add(timed_run()); });
  timing.latency = times.distribution();
  return timing;
}

}  // namespace tercel::cli
