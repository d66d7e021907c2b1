#pragma once

#include <filesystem>
#include <memory>

#include "plugins/plugins.h"
#include "tercel_plugin.h"

namespace tercel::plugins {

/// Opens a plug-in for good, and checks that it fits this version of the interface.
const TercelPlugin& open_plugin(const std::filesystem::path& file);

/// `library` is the handle of its engine's, if it names one.
std::unique_ptr<const Plugin> start_plugin(const TercelPlugin& plugin, void* library);

}  // namespace tercel::plugins
