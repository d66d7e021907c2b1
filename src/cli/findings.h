#pragma once

// What `inspect`, `bench` and `check` find out. Each is printed as tables or as JSON.

#include <optional>
#include <string>
#include <vector>

#include "cli/inputs.h"
#include "cli/samples.h"
#include "tercel/check.h"
#include "tercel/model.h"

namespace tercel::cli {

struct PlanSummary : PlanReport {
  int64_t flops = 0;
  int64_t buffer_bytes = 0;  ///< What the arena would take if no buffer reused another's place.
};

struct Inspection {
  std::string path;
  std::string device;
  Model model;
  ModelSummary summary;
  Inputs inputs;
  std::optional<PlanSummary> plan;
  std::string plan_error;  ///< Why there is no plan.
};

/// One kernel of a plan, or all those of one name together.
struct KernelTime {
  std::string name;
  std::string device;
  std::string detail;
  int64_t calls = 0;
  int64_t flops = 0;
  int64_t bytes = 0;
  double seconds = 0;  ///< The median, or the sum of the medians.
  double share = 0;    ///< Of the time in all kernels.

  double gflops_per_second() const { return billions_per_second(flops); }
  double gigabytes_per_second() const { return billions_per_second(bytes); }
  double billions_per_second(int64_t amount) const {
    return seconds > 0 ? static_cast<double>(amount) / seconds / 1e9 : 0;
  }
};

struct Profile {
  int64_t runs = 0;
  std::vector<KernelTime> kernels;  ///< In the plan's order.
  std::vector<KernelTime> by_name;  ///< Slowest first.
  KernelTime total;
};

struct Timing {
  double first_run_seconds = 0;
  int64_t warmup_runs = 0;
  Distribution latency;
};

struct Benchmark {
  std::string path;
  SessionStats session;
  Inputs inputs;
  double load_seconds = 0;
  Timing timing;
  std::optional<Profile> profile;
};

struct Contender {
  std::string backend;
  std::string device;
  double prepare_seconds = 0;
  Timing timing;
  /// The largest relative error against the reference, if that ran.
  std::optional<double> error;
  std::string failure;  ///< Why it did not run. Empty if it did.
};

struct Comparison {
  std::string path;
  Inputs inputs;
  std::vector<Contender> contenders;
};

struct Examination {
  std::string path;
  Inputs inputs;
  CheckResult result;
};

void print_json(const Examination& examination);
void print_json(const Inspection& inspection);
void print_json(const Benchmark& benchmark);
void print_json(const Comparison& comparison);

}  // namespace tercel::cli
