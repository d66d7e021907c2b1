#include "backends/fork/contest.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <mutex>
#include <numbers>
#include <numeric>

#include "core/stopwatch.h"

namespace tercel::forking {
namespace {

constexpr double never = std::numeric_limits<double>::infinity();

/// Integers are zeros, which are right as indices too.
Array made_up(const Tensor& x) {
  Array array = Array::zeros(x.dtype(), x.shape());
  if (x.dtype() != DType::f32) return array;
  // Spread over [0, 1) and in no order, since equal numbers would flatter a sort.
  for (float last = 0; float& value : array.values<float>()) {
    last += std::numbers::phi_v<float>;
    value = last -= std::floor(last);
  }
  return array;
}

/// The best of a few runs, after one that fills the caches and lets a driver finish compiling.
double best_seconds(const Plan& plan, std::span<const Array> inputs,
                    std::span<const Array> outputs) {
  constexpr int most_runs = 7;
  constexpr double enough_seconds = 0.02;
  plan.run(inputs, outputs, {});
  double best = never;
  double total = 0;
  for (int run = 0; run < most_runs && total < enough_seconds; ++run) {
    Stopwatch stopwatch;
    plan.run(inputs, outputs, {});
    const double seconds = stopwatch.lap();
    best = std::min(best, seconds);
    total += seconds;
  }
  return best;
}

class Trial final : public Plan {
 public:
  Trial(Contest contest, const Graph& graph) : contest_(std::move(contest)) {
    contest_.subject.entry.cpu_seconds = contest_.subject.entry.device_seconds = never;
    kernel_ = {.name = "trial", .detail = contest_.subject.entry.operation};
    kernel_.reads_inputs.resize(graph.inputs().size());
    kernel_.writes_outputs.resize(graph.outputs().size());
    std::iota(kernel_.reads_inputs.begin(), kernel_.reads_inputs.end(), 0);
    std::iota(kernel_.writes_outputs.begin(), kernel_.writes_outputs.end(), 0);
  }

  void run(std::span<const Array> inputs, std::span<const Array> outputs,
           std::span<double> kernel_seconds) const override {
    const bool is_on_device = next_is_on_device();
    Stopwatch stopwatch;
    (is_on_device ? contest_.on_device : contest_.on_cpu)->run(inputs, outputs, {});
    const double seconds = stopwatch.lap();
    std::ranges::fill(kernel_seconds, seconds);

    const std::scoped_lock lock(mutex_);
    if (turns_ == all_turns) return;
    ForkEntry& entry = contest_.subject.entry;
    double& best = is_on_device ? entry.device_seconds : entry.cpu_seconds;
    best = std::min(best, seconds);
    // Threads that began together may have taken the same side.
    if (is_on_device == (turns_ % 2 == 0)) ++turns_;
    if (turns_ == all_turns) entry = enter(contest_.subject);
  }

  PlanReport report() const override {
    PlanReport report{.kernels = {kernel_}};
    if (next_is_on_device()) report.kernels[0].device = contest_.subject.entry.device;
    return report;
  }

  int64_t footprint() const override {
    return contest_.on_cpu->footprint() + contest_.on_device->footprint();
  }

 private:
  static constexpr int all_turns = 6;

  bool next_is_on_device() const {
    const std::scoped_lock lock(mutex_);
    return turns_ == all_turns ? contest_.subject.entry.device_wins() : turns_ % 2 == 0;
  }

  KernelReport kernel_;
  mutable std::mutex mutex_;
  mutable Contest contest_;
  mutable int turns_ = 0;
};

}  // namespace

ForkEntry rehearse(const Contest& contest, const Graph& graph, gpu::Device* memory) {
  std::vector<Array> inputs;
  std::vector<Array> outputs;
  for (const Tensor& x : graph.inputs()) inputs.push_back(moved_to(memory, made_up(x)));
  for (const Tensor& x : graph.outputs()) outputs.push_back(array_on(memory, x.dtype(), x.shape()));
  Measurement measured = contest.subject;
  measured.entry.cpu_seconds = best_seconds(*contest.on_cpu, inputs, outputs);
  measured.entry.device_seconds = best_seconds(*contest.on_device, inputs, outputs);
  return enter(measured);
}

std::shared_ptr<const Plan> make_trial(Contest contest, const Graph& graph) {
  return std::make_shared<Trial>(std::move(contest), graph);
}

}  // namespace tercel::forking
