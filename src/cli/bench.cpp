#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <map>

#include "cli/commands.h"
#include "cli/findings.h"
#include "cli/table.h"
#include "cli/text.h"
#include "cli/timing.h"
#include "core/stopwatch.h"

namespace tercel::cli {
namespace {

// Enough for a steady median of each kernel.
constexpr size_t kept_kernel_times = 512;

void add_to(KernelTime& sum, const KernelTime& part) {
  sum.calls += part.calls;
  sum.flops += part.flops;
  sum.bytes += part.bytes;
  sum.seconds += part.seconds;
  sum.share += part.share;
}

Profile profile_kernels(const Session& session, const NamedArrays& inputs,
                        const BenchFlags& flags) {
  const std::vector<KernelReport> kernels = session.report(inputs).kernels;
  std::vector<Samples> times(kernels.size(), Samples(kept_kernel_times));
  Profile profile{.total = {.name = "total"}};
  profile.runs = repeat(flags.runs, flags.seconds, [&] {
    const std::vector<double> seconds = session.profile(inputs);
    for (size_t i = 0; i < times.size(); ++i) times[i].add(seconds.at(i));
  });

  double all_seconds = 0;
  for (size_t i = 0; i < kernels.size(); ++i) {
    profile.kernels.push_back({.name = kernels[i].name,
                               .device = kernels[i].device,
                               .detail = kernels[i].detail,
                               .calls = 1,
                               .flops = kernels[i].flops,
                               .bytes = kernels[i].bytes,
                               .seconds = times[i].distribution().p50});
    all_seconds += profile.kernels.back().seconds;
  }

  std::map<std::pair<std::string, std::string>, KernelTime> by_name;
  for (KernelTime& kernel : profile.kernels) {
    kernel.share = all_seconds > 0 ? kernel.seconds / all_seconds : 0;
    const KernelTime none{.name = kernel.name, .device = kernel.device};
    add_to(by_name.try_emplace({kernel.name, kernel.device}, none).first->second, kernel);
    add_to(profile.total, kernel);
  }
  for (const auto& [name, sum] : by_name) profile.by_name.push_back(sum);
  std::ranges::stable_sort(profile.by_name, std::greater(), &KernelTime::seconds);
  return profile;
}

Benchmark measure(const BenchFlags& flags) {
  Benchmark result{.path = flags.model};
  Stopwatch stopwatch;
  const Session session = load(flags.model, flags.loading).prepare(flags.session);
  result.load_seconds = stopwatch.lap();
  result.session = session.stats();
  result.inputs = choose_inputs(session.model(), flags.inputs);
  result.timing = time_runs(session, result.inputs, flags);
  if (flags.profile) result.profile = profile_kernels(session, result.inputs.arrays(), flags);
  return result;
}

/// A table of kernel times, whose first column has the heading `first`.
Table time_table(const std::string& first) {
  Table table("><<>>>><");
  table.add({first, "kernel", "on", "time", "share", "GFLOP/s", "GB/s"});
  return table;
}

std::vector<std::string> time_row(int64_t first, const KernelTime& time) {
  return {std::to_string(first),
          time.name,
          time.device,
          time_text(time.seconds),
          percent_text(time.share),
          time.flops > 0 ? fmt::format("{:.1f}", time.gflops_per_second()) : "-",
          fmt::format("{:.1f}", time.gigabytes_per_second()),
          time.detail};
}

void print_tables(const Profile& profile) {
  Table kernels = time_table("#");
  int64_t position = 0;
  for (const KernelTime& kernel : profile.kernels) kernels.add(time_row(position++, kernel));
  kernels.print_under("Kernels, median of " + counted(profile.runs, "run"));

  Table totals = time_table("calls");
  for (const KernelTime& sum : profile.by_name) totals.add(time_row(sum.calls, sum));
  totals.add(time_row(profile.total.calls, profile.total));
  totals.print_under("Totals");
}

void print_tables(const Benchmark& benchmark) {
  const SessionStats& session = benchmark.session;
  const Distribution& latency = benchmark.timing.latency;
  Table setup("<<");
  setup.add({"Model", benchmark.path});
  setup.add({"Device", fmt::format("{}, {} backend, {}", session.device, session.backend,
                                   counted(session.threads, "thread"))});
  if (session.backend != "native") setup.add({"Chosen since", session.backend_reason});
  benchmark.inputs.describe_in(setup);
  setup.add({"Load", time_text(benchmark.load_seconds)});
  setup.add({"First run", time_text(benchmark.timing.first_run_seconds) + ", with planning"});
  setup.print();

  Table times(">>>>>>");
  times.add({"min", "p50", "p90", "p99", "max", "mean"});
  times.add({time_text(latency.min), time_text(latency.p50), time_text(latency.p90),
             time_text(latency.p99), time_text(latency.max), time_text(latency.mean)});
  times.print_under(fmt::format("Latency of {}, after {} to warm up", counted(latency.count, "run"),
                                benchmark.timing.warmup_runs));
  if (benchmark.profile) print_tables(*benchmark.profile);
}

}  // namespace

void bench(const BenchFlags& flags) {
  const Benchmark benchmark = measure(flags);
  flags.json ? print_json(benchmark) : print_tables(benchmark);
}

}  // namespace tercel::cli
