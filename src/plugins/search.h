#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "tercel_plugin.h"

namespace tercel::plugins {

struct PluginFile {
  std::string name;
  std::filesystem::path path;
};

/// The files "tercel_NAME.so" in the folders of TERCEL_PLUGIN_PATH, and then those that were
/// installed beside the library. Opens none.
std::vector<PluginFile> find_plugins();

/// Opens the library that a plug-in names, from the first of:
///
///   1. `chosen`, or else TERCEL_NAME_LIBRARY: a file or its folder, after which nothing is tried;
///   2. its wheel, in `packages`, beside Tercel's own package, or in the Python environment;
///   3. where the system looks.
void* open_engine(const TercelPlugin& plugin, std::filesystem::path chosen,
                  std::span<const std::filesystem::path> packages);

}  // namespace tercel::plugins
