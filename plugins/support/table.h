#pragma once

#include <span>
#include <string>
#include <vector>

#include "support/failure.h"
#include "support/ports.h"

namespace tercel::plugin {

struct Device {
  std::string name;
  std::string kind;
  std::string description;
};

/// Adds the functions to a plug-in's table. `Engine` is made from the library's handle, and has a
/// `description`, `devices` and `read_signature`. `Session` is made from it and a request.
template <class Engine, class Session>
TercelPlugin with_functions(TercelPlugin table) {
  // They are never destroyed, since other threads may run while the process exits.
  static const Engine* engine = nullptr;
  static auto& devices = *new std::vector<TercelPluginDevice>;

  table.start = [](void* library, TercelPluginEngine* result, TercelPluginError* error) {
    return guarded(error, TERCEL_PLUGIN_NO_DEVICE, [&] {
      engine = new Engine(library);
      devices.clear();
      for (const Device& device : engine->devices)
        devices.push_back({device.name.c_str(), device.kind.c_str(), device.description.c_str()});
      *result = {engine->description.c_str(), devices.data(), devices.size()};
    });
  };
  table.read_signature = [](const TercelPluginModel* model, TercelPluginDeclare declare,
                            TercelPluginError* error) {
    return guarded(error, TERCEL_PLUGIN_UNSUPPORTED,
                   [&] { engine->read_signature(*model).declare(model, declare); });
  };
  table.prepare = [](const TercelPluginRequest* request, void** session, TercelPluginError* error) {
    return guarded(error, TERCEL_PLUGIN_UNSUPPORTED,
                   [&] { *session = new Session(*engine, *request); });
  };
  table.run = [](void* session, const TercelPluginRun* run, TercelPluginError* error) {
    return guarded(error, TERCEL_PLUGIN_BAD_INPUT,
                   [&] { static_cast<Session*>(session)->run(*run); });
  };
  table.release = [](void* session) { delete static_cast<Session*>(session); };
  return table;
}

/// For a device that cannot compute in f32.
inline void expect_narrow_precision(const TercelPluginRequest& request, const Device& device) {
  if (std::string_view(request.precision) == "fp16") return;
  fail(TERCEL_PLUGIN_UNSUPPORTED, "{} computes in 16 bits or less; allow that with precision fp16",
       device.name);
}

}  // namespace tercel::plugin
