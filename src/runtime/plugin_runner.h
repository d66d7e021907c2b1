#pragma once

#include "plugins/plugins.h"
#include "runtime/runner.h"

namespace tercel {

/// The plug-in's device that a name stands for. Throws `no_device`.
const plugins::Device& find_plugin_device(const std::string& backend, std::string_view device);

/// Runs a model on one of a plug-in's devices. Throws `unsupported` for what the plug-in would not
/// learn from the model's files.
std::unique_ptr<Runner> make_plugin_runner(const Model& model, const std::string& backend,
                                           const std::string& device,
                                           const SessionOptions& options);

}  // namespace tercel
