#include "backends/backend.h"

#include <algorithm>

#include "backends/cpu/instruction_sets.h"
#include "backends/cpu/kernels/winograd_form.h"
#include "backends/cpu/lower.h"
#include "core/thread_pool.h"
#include "passes/widen.h"

namespace tercel {
namespace {

class CpuBackend final : public Backend {
 public:
  explicit CpuBackend(const CpuOptions& options)
      : target_{&cpu::routines_named(options.instruction_set),
                std::clamp(options.threads, 1, max_threads), options.allows_bf16, options.fuses,
                options.shares_buffers},
        rewrites_(options.rewrites) {
    if (!options.fuses) rewrites_.most_rewrites = 0;
    // Without an instruction for it, a product of bytes is at most half as fast again as one of
    // floats.
    rewrites_.is_faster_on_floats = [routines = target_.routines](const Tensor& layer) {
      return !routines->has_byte_dot && cpu::winograd_form(layer, *routines, 1.5).has_value();
    };
  }

  std::shared_ptr<const Plan> compile(const Graph& graph) const override {
    return std::make_shared<cpu::CpuPlan>(
        cpu::lower(optimize(widen_narrow_floats(graph), rewrites_), Folding::all, target_),
        arenas_);
  }

 private:
  cpu::Target target_;
  RewriteOptions rewrites_;
  std::shared_ptr<cpu::ArenaPool> arenas_ = std::make_shared<cpu::ArenaPool>();
};

}  // namespace

std::shared_ptr<const Backend> make_cpu_backend(const CpuOptions& options) {
  return std::make_shared<CpuBackend>(options);
}

}  // namespace tercel
