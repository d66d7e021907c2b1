#include "cli/commands.h"
#include "cli/table.h"
#include "tercel/device.h"

namespace tercel::cli {

void list_devices() {
  Table table("<<");
  for (const DeviceInfo& device : devices()) table.add({device.name, device.description});
  table.print();
}

}  // namespace tercel::cli
