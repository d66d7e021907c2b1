#pragma once

#include <memory>
#include <string>
#include <vector>

#include "backends/draft.h"
#include "backends/gpu/backend.h"
#include "backends/gpu/plan.h"

namespace tercel::gpu {

struct Target {
  Device& device;
  Traits traits;
  GpuOptions options;
  std::shared_ptr<const Backend> host;
};

/// Collects commands as a schedule is lowered, and makes a plan of them. A `Step` adds one.
class PlanBuilder final : public Draft {
 public:
  PlanBuilder(const Graph& graph, const Schedule& schedule, const Target& target);

  const Target& target() const { return target_; }
  const Traits& traits() const { return target_.traits; }
  int kernel_count() const { return static_cast<int>(parts_.commands.size()); }

  /// A home for `x` in that order of axes or, if it is an output and would be copied, row-major.
  View result_near(const Tensor& x, const Axes& order);

  /// Compiles the kernels and uploads the weights.
  GpuPlan::Parts finish() &&;

 private:
  friend class Step;

  /// A command that waits for its kernel.
  struct Launch {
    size_t command;
    std::string source;
    Grid grid;
    std::vector<Place> buffers;
    std::vector<Scalar> scalars;
  };

  void copy(const View& from, const View& to) override;
  const Kernel& kernel_for(const Launch& launch);
  void compile_kernels();
  void upload_constants();

  const Target& target_;
  std::vector<bool> is_output_;
  std::vector<Launch> launches_;
  GpuPlan::Parts parts_;
};

}  // namespace tercel::gpu
