#include "runtime/target.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "backends/fork/backend.h"
#include "backends/gpu/devices.h"
#include "core/fail.h"
#include "core/thread_pool.h"
#include "runtime/backend_table.h"
#include "tensor/cpu_device.h"

namespace tercel {
namespace {

void check_rules(const std::vector<std::string>& rules) {
  if (rules.empty()) return;
  const std::vector<std::string_view> known = rule_names();
  for (const std::string& rule : rules) {
    require(std::ranges::find(known, rule) != known.end(),
            "there is no rewrite rule {:?}; the rules are {}", rule, fmt::join(known, ", "));
  }
}

gpu::Precision precision_named(std::string_view name) {
  // In the order of gpu::Precision.
  constexpr std::array<std::string_view, 4> names{"native", "tf32", "fp16", "bf16"};
  const auto* found = std::ranges::find(names, name);
  require(found != names.end(), R"(precision must be "native", "tf32", "fp16" or "bf16", not {:?})",
          name);
  return static_cast<gpu::Precision>(found - names.begin());
}

}  // namespace

void check_options(const SessionOptions& options) {
  precision_named(options.precision);
  const int threads = options.threads.value_or(1);
  require(threads >= 1, "threads must be at least 1, not {}", threads);
  const int queues = options.queues.value_or(1);
  require(queues >= 1, "queues must be at least 1, not {}", queues);
  check_rules(options.disabled_rules);
  for (const auto& [key, value] : options.backend_options) {
    require(
        key.find('.') != std::string::npos,
        R"(a backend's option begins with its name, as "openvino.CACHE_DIR" does; {:?} does not)",
        key);
  }
}

Target choose_target(const SessionOptions& options, const RewriteOptions& rewrites) {
  gpu::Device* device = gpu::device_named(options.device);
  const gpu::Precision precision = precision_named(options.precision);
  if (options.backend == reference_backend) {
    require(device == nullptr || options.device == "auto",
            "the reference backend runs on the CPU, not on {:?}", options.device);
    return {.backend_name = "reference", .backend = make_reference_backend()};
  }
  CpuOptions cpu = default_cpu_options();
  if (options.threads) cpu.threads = std::min(*options.threads, max_threads);
  cpu.rewrites = rewrites;
  cpu.rewrites.disabled_rules = options.disabled_rules;
  cpu.allows_bf16 = precision == gpu::Precision::bf16;
  Target target{.gpu = device, .threads = cpu.threads, .may_round = cpu.allows_bf16};
  if (device == nullptr) {
    target.backend = make_cpu_backend(cpu);
    return target;
  }
  target.device = device->name();
  target.may_round |=
      precision != gpu::Precision::native && device->traits().dialect == gpu::Dialect::cuda;
  const gpu::GpuOptions on_gpu{cpu, precision, options.queues};
  target.home = options.fork ? nullptr : device;
  target.backend = options.fork ? forking::make_backend(*device, on_gpu, false)
                                : gpu::make_gpu_backend(*device, on_gpu);
  return target;
}

}  // namespace tercel
