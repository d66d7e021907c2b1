#include "backends/cpu/instruction_sets.h"

#include <fmt/format.h>

#include <algorithm>

#include "backends/backend.h"
#include "backends/cpu/simd/routines.h"
#include "core/fail.h"

namespace tercel {

const cpu::Routines& cpu::routines_named(const std::string& name) {
  const std::span<const cpu::Routines> all = cpu::supported_routines();
  const auto found =
      name.empty() ? all.begin() : std::ranges::find(all, name, &cpu::Routines::name);
  if (found == all.end()) {
    fail(ErrorCode::no_device, "this processor has no instruction set \"{}\"; it has {}", name,
         fmt::join(cpu_instruction_sets(), ", "));
  }
  return *found;
}

std::vector<std::string> cpu_instruction_sets() {
  std::vector<std::string> names;
  for (const cpu::Routines& routines : cpu::supported_routines()) names.emplace_back(routines.name);
  return names;
}

}  // namespace tercel
