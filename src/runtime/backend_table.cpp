#include "runtime/backend_table.h"

#include <algorithm>

#include "core/fail.h"
#include "plugins/plugins.h"

namespace tercel {

std::vector<std::string> default_candidates() {
  std::vector<std::string> names = plugins::names();
  names.emplace(names.begin(), native_backend);
  return names;
}

void check_table(const BackendTable& table) {
  for (const auto& [device, backends] : table) {
    const bool has_capitals =
        std::ranges::any_of(device, [](char c) { return c >= 'A' && c <= 'Z'; });
    require(!device.empty() && device != "auto" && !has_capitals,
            R"(valid backends are listed for devices such as "cpu" and "cuda:0", not for {:?})",
            device);
    for (const std::string& backend : backends) {
      require(!backend.empty() && backend != "fastest", "{:?} is not the name of a backend",
              backend);
    }
  }
}

std::vector<std::string> plugins_in(const BackendTable& table) {
  std::vector<std::string> names;
  for (const auto& [device, backends] : table) {
    for (const std::string& backend : backends) {
      if (!is_built_in(backend) && std::ranges::find(names, backend) == names.end())
        names.push_back(backend);
    }
  }
  return names;
}

std::string_view kind_of_device(std::string_view device) {
  const std::string_view driver = driver_of(device);
  return driver == "cuda" || driver == "opencl" ? "gpu" : driver;
}

const std::vector<std::string>* valid_on(const BackendTable& table, std::string_view device,
                                         std::string_view kind) {
  for (const std::string_view key : {device, driver_of(device), kind}) {
    if (const auto found = table.find(std::string(key)); found != table.end())
      return &found->second;
  }
  return nullptr;
}

}  // namespace tercel
