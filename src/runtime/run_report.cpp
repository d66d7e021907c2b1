#include "runtime/run_report.h"

#include <algorithm>

#include "core/fail.h"
#include "core/stopwatch.h"

namespace tercel {

RunReport::RunReport(std::span<const Array> inputs) {
  for (int i = 0; i < std::ssize(inputs); ++i) origins_[start_of(inputs[i])] = {.input = i};
}

void RunReport::run_plan(const std::shared_ptr<const Plan>& plan, std::span<const Array> inputs,
                         std::span<const Array> outputs) {
  const Listed& listed = list(plan, inputs);
  std::vector<double> seconds(listed.report.kernels.size());
  plan->run(inputs, outputs, seconds);
  for (int k = 0; k < std::ssize(seconds); ++k) {
    seconds_[listed.first_kernel + k] += seconds[k];
    seconds_counted_ += seconds[k];
    for (const int output : listed.report.kernels[k].writes_outputs) {
      origins_[start_of(outputs[output])] = {.kernel = listed.first_kernel + k};
    }
  }
}

void RunReport::run_step(const Step& step, std::span<const Array> operands,
                         const std::function<std::vector<Array>()>& run) {
  KernelReport kernel{.name = "host", .detail = fmt::format("{} {:?}", step.operation, step.name)};
  for (const Array& operand : operands) note_read(kernel, operand);
  if (!steps_.contains(&step)) steps_[&step] = add(std::move(kernel));
  const int index = steps_[&step];

  const double counted_before = seconds_counted_;
  Stopwatch stopwatch;
  const std::vector<Array> results = run();
  const double seconds = stopwatch.lap();
  seconds_[index] += seconds - (seconds_counted_ - counted_before);
  seconds_counted_ = counted_before + seconds;
  for (const Array& result : results) origins_[start_of(result)] = {.kernel = index};
}

PlanReport RunReport::finish(std::span<const Value> outputs) && {
  for (int i = 0; i < std::ssize(outputs); ++i) {
    const auto* array = std::get_if<Array>(&outputs[i]);
    const auto origin = array != nullptr ? origins_.find(start_of(*array)) : origins_.end();
    if (origin == origins_.end() || origin->second.kernel < 0) continue;
    joined_.kernels[origin->second.kernel].writes_outputs.push_back(i);
  }
  return std::move(joined_);
}

const RunReport::Listed& RunReport::list(const std::shared_ptr<const Plan>& plan,
                                         std::span<const Array> inputs) {
  if (const auto found = plans_.find(plan.get()); found != plans_.end()) return found->second;
  const int first = static_cast<int>(joined_.kernels.size());
  const Listed& listed = plans_[plan.get()] = {plan, first, plan->report()};
  for (KernelReport kernel : listed.report.kernels) {
    for (int& earlier : kernel.reads_kernels) earlier += first;
    for (const int input : std::exchange(kernel.reads_inputs, {})) note_read(kernel, inputs[input]);
    kernel.writes_outputs.clear();
    add(std::move(kernel));
  }
  for (BufferReport buffer : listed.report.buffers) {
    buffer.first_kernel += first;
    buffer.last_kernel += first;
    joined_.buffers.push_back(buffer);
  }
  joined_.arena_bytes = std::max(joined_.arena_bytes, listed.report.arena_bytes);
  joined_.constant_bytes += listed.report.constant_bytes;
  return listed;
}

void RunReport::note_read(KernelReport& kernel, const Array& array) const {
  const auto found = origins_.find(start_of(array));
  if (found == origins_.end()) return;
  if (found->second.input >= 0) kernel.reads_inputs.push_back(found->second.input);
  if (found->second.kernel >= 0) kernel.reads_kernels.push_back(found->second.kernel);
}

int RunReport::add(KernelReport kernel) {
  joined_.kernels.push_back(std::move(kernel));
  seconds_.push_back(0);
  return static_cast<int>(seconds_.size()) - 1;
}

}  // namespace tercel
