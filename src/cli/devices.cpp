#include <fmt/core.h>

#include <algorithm>

#include "cli/commands.h"
#include "cli/table.h"
#include "cli/text.h"
#include "tercel/backends.h"

namespace tercel::cli {

void list_devices() {
  Table table("<<");
  for (const DeviceInfo& device : devices()) table.add({device.name, device.description});
  table.print();
  Table engines("<<<");
  for (const BackendInfo& backend : backends()) {
    std::vector<std::string> served;
    served.reserve(backend.devices.size());
    for (const DeviceInfo& device : backend.devices) served.push_back(device.name);
    engines.add({backend.name, backend.description, "on " + listed(served)});
  }
  engines.print_under("Backends");
  Table failures("<");
  std::vector<std::string> reasons = device_failures();
  std::ranges::copy(backend_failures(), std::back_inserter(reasons));
  for (const std::string& reason : reasons) failures.add({one_line(reason)});
  if (!reasons.empty()) failures.print_under("Not available");
  fmt::print("\nauto is {}. CUDA support is {}built in.\n", best_device().name,
             is_cuda_built_in() ? "" : "not ");
}

}  // namespace tercel::cli
