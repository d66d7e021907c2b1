#include "tercel/backends.h"

#include "plugins/plugins.h"
#include "runtime/backend_table.h"
#include "tercel/error.h"

namespace tercel {

std::vector<BackendInfo> backends() {
  const std::vector<DeviceInfo> own = devices();
  std::vector<BackendInfo> all{{std::string(native_backend), "Tercel's own compiler", own}};
  for (const std::string& name : plugins::names()) {
    try {
      const plugins::Plugin& plugin = plugins::start(name);
      all.push_back({name, plugin.description()});
      for (const plugins::Device& device : plugin.devices())
        all.back().devices.push_back({device.name, device.description});
    } catch (const Error&) {
      continue;  // `backend_failures` has the reason
    }
  }
  all.push_back({std::string(reference_backend), "The plain evaluator", {own.front()}});
  return all;
}

std::vector<std::string> backend_failures() {
  std::vector<std::string> failures;
  for (const std::string& name : plugins::names()) {
    try {
      plugins::start(name);
    } catch (const Error& error) {
      failures.emplace_back(error.what());
    }
  }
  return failures;
}

}  // namespace tercel
