#pragma once

// Each execution provider is a device.

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "onnxruntime/api.h"
#include "support/table.h"

namespace tercel::plugin::ort {

using Settings = std::map<std::string, std::string>;

struct ProviderDevice : Device {
  /// Puts the provider into a session's options, with the user's settings for it. It is empty for
  /// the CPU's own, which every session has.
  std::function<void(SessionOptions*, const TercelPluginRequest&, Settings)> append;
};

/// The CPU, those that are built into the library and start, and those of the libraries that
/// TERCEL_ONNXRUNTIME_PROVIDERS lists. Adds to `remarks` why each other one does not start.
std::vector<ProviderDevice> find_devices(void* library, Env* env, std::string& remarks);

}  // namespace tercel::plugin::ort
