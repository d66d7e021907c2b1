#pragma once

#include <memory>

#include "plugins/plugins.h"
#include "tercel_plugin.h"

namespace tercel::plugins {

/// Has a plug-in that has started prepare the model, for its device at that position.
std::unique_ptr<const Prepared> prepare_on(const TercelPlugin& plugin, size_t device,
                                           const Request& request);

}  // namespace tercel::plugins
