#include <fmt/core.h>

#include "cli/commands.h"
#include "cli/table.h"
#include "cli/text.h"
#include "tercel/device.h"

namespace tercel::cli {

void list_devices() {
  Table table("<<");
  for (const DeviceInfo& device : devices()) table.add({device.name, device.description});
  table.print();
  Table failures("<");
  const std::vector<std::string> reasons = device_failures();
  for (const std::string& reason : reasons) failures.add({one_line(reason)});
  if (!reasons.empty()) failures.print_under("Not available");
  fmt::print("\nauto is {}. CUDA support is {}built in.\n", best_device().name,
             is_cuda_built_in() ? "" : "not ");
}

}  // namespace tercel::cli
