#include "runtime/target.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/fail.h"
#include "core/thread_pool.h"
#include "tensor/cpu_device.h"
#include "tercel/device.h"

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

}  // namespace

std::vector<DeviceInfo> devices() {
  const CpuOptions cpu = default_cpu_options();
  return {{"cpu", fmt::format("the processor, with {} kernels on {} thread{}", cpu.instruction_set,
                              cpu.threads, cpu.threads == 1 ? "" : "s")}};
}

Target choose_target(const SessionOptions& options, const RewriteOptions& rewrites) {
  require_device(options.device);
  require(options.precision == "native" || options.precision == "bf16",
          R"(precision must be "native" or "bf16", not {:?})", options.precision);
  const int threads = options.threads.value_or(1);
  require(threads >= 1, "threads must be at least 1, not {}", threads);
  check_rules(options.disabled_rules);

  if (options.backend == "reference") return {"cpu", "reference", 1, make_reference_backend()};
  if (!options.backend.empty() && options.backend != "native") {
    fail(ErrorCode::no_device, R"(there is no backend {:?}; there are "native" and "reference")",
         options.backend);
  }
  CpuOptions cpu = default_cpu_options();
  if (options.threads) cpu.threads = std::min(threads, max_threads);
  cpu.rewrites = rewrites;
  cpu.rewrites.disabled_rules = options.disabled_rules;
  cpu.allows_bf16 = options.precision == "bf16";
  return {"cpu", "native", cpu.threads, make_cpu_backend(cpu)};
}

}  // namespace tercel
