#pragma once

// What is settled when a model is loaded.

#include <memory>
#include <string>

#include "serve/service.h"

namespace tercel::serve {

/// Its session is planned ahead where that can be done, so that a replacement does not start cold.
ModelInfo prepare_to_serve(const Model& model, std::string version, const Settings& settings,
                           std::shared_ptr<Metrics> metrics);

/// Whether it runs on Tercel's own kernels for the CPU.
bool is_native(const Session& session);

/// The same session on one thread, which shares its packed weights. Any other backend would hold
/// them twice, so there it is the session itself.
Session narrowed(const Session& session);

}  // namespace tercel::serve
