#pragma once

#include <map>
#include <span>
#include <vector>

#include "runtime/executor.h"

namespace tercel {

/// Makes one report of the plans and steps of a run. A step that runs by itself is a kernel named
/// "host". What runs more than once is listed once, with the sum of its times.
class RunReport final : public Observer {
 public:
  explicit RunReport(std::span<const Array> inputs);

  void run_plan(const std::shared_ptr<const Plan>& plan, std::span<const Array> inputs,
                std::span<const Array> outputs) override;
  void run_step(const Step& step, std::span<const Array> operands,
                const std::function<std::vector<Array>()>& run) override;

  PlanReport finish(std::span<const Value> outputs) &&;
  const std::vector<double>& seconds() const { return seconds_; }

 private:
  /// An array is known by its address, which is taken over by the next that has it.
  struct Origin {
    int input = -1;
    int kernel = -1;
  };

  struct Listed {
    std::shared_ptr<const Plan> plan;  // so that no other gets its address
    int first_kernel;
    PlanReport report;
  };

  const Listed& list(const std::shared_ptr<const Plan>& plan, std::span<const Array> inputs);
  void note_read(KernelReport& kernel, const Array& array) const;
  int add(KernelReport kernel);

  PlanReport joined_;
  std::vector<double> seconds_;
  double seconds_counted_ = 0;
  std::map<const void*, Origin> origins_;
  std::map<const Plan*, Listed> plans_;
  std::map<const Step*, int> steps_;
};

}  // namespace tercel
