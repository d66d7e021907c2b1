#include "backends/gpu/backend.h"

#include "backends/gpu/lower.h"
#include "backends/host_arrays.h"
#include "passes/widen.h"

namespace tercel::gpu {
namespace {

class GpuBackend final : public Backend {
 public:
  GpuBackend(Device& device, const GpuOptions& options)
      : target_{device, device.traits(), options, make_cpu_backend(options.host)},
        lanes_(std::make_shared<LanePool>(device, options.queues)) {
    if (options.as_gpu) target_.traits.is_processor = false;
    if (!options.host.fuses) target_.options.host.rewrites.most_rewrites = 0;
  }

  std::shared_ptr<const Plan> compile(const Graph& graph) const override {
    target_.device.expect_usable();
    if (holds_strings(graph)) return target_.host->compile(graph);
    const Graph optimized = optimize(widen_narrow_floats(graph), target_.options.host.rewrites);
    return std::make_shared<GpuPlan>(target_.device, lower(optimized, target_), lanes_);
  }

 private:
  Target target_;
  std::shared_ptr<LanePool> lanes_;
};

}  // namespace

std::shared_ptr<const Backend> make_gpu_backend(Device& device, const GpuOptions& options) {
  return std::make_shared<GpuBackend>(device, options);
}

}  // namespace tercel::gpu
