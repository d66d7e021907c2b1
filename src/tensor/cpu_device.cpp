#include "tensor/cpu_device.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "core/allowance.h"
#include "core/fail.h"
#include "core/thread_pool.h"

namespace tercel {
namespace {

std::string chosen_instruction_set() {
  const std::vector<std::string> available = cpu_instruction_sets();
  const char* named = std::getenv("TERCEL_CPU_ISA");
  if (named == nullptr || *named == '\0') return available.front();
  if (std::ranges::find(available, named) == available.end()) {
    fail(ErrorCode::no_device, "TERCEL_CPU_ISA is {:?}, but this processor runs {}", named,
         fmt::join(available, ", "));
  }
  return named;
}

}  // namespace

CpuOptions default_cpu_options() {
  static const std::string instruction_set = chosen_instruction_set();
  return {.threads = std::min(usable_cpu_count(), max_threads), .instruction_set = instruction_set};
}

}  // namespace tercel
