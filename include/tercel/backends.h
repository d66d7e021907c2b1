#pragma once

// A backend runs whole models. "native" and "reference" are built in, and any other is a plug-in:
// see tercel_plugin.h.

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "tercel/device.h"

namespace tercel {

struct BackendInfo {
  std::string name;         ///< What `SessionOptions::backend` takes.
  std::string description;  ///< Such as the engine and its version.
  std::vector<DeviceInfo> devices;
};

/// The backends that really start on this machine, in the order in which they are tried.
std::vector<BackendInfo> backends();
/// Why each other one does not start.
std::vector<std::string> backend_failures();

/// Loads a plug-in, which stays until the process ends. Gives its name.
std::string add_backend(const std::filesystem::path& plugin);

/// Says where the library of a plug-in's engine is, before that plug-in starts.
void set_engine_library(std::string_view backend, const std::filesystem::path& library);

/// Adds a folder of Python packages, among which plug-ins look for their engines' wheels.
void add_package_folder(const std::filesystem::path& folder);

}  // namespace tercel
