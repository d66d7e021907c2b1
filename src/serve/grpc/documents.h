#pragma once

// The messages that describe the server and its models.

#include <span>
#include <string>

#include "serve/service.h"

namespace tercel::serve::rpc {

/// The answer to ServerLive, ServerReady or ModelReady.
std::string write_flag(bool value);
std::string write_server_metadata();
std::string write_model_metadata(const ModelInfo& model);
std::string write_model_config(const ModelInfo& model);
/// Of those that are being served.
std::string write_statistics(std::span<const ModelStatus> models);
std::string write_index(std::span<const ModelStatus> models, bool only_ready);

}  // namespace tercel::serve::rpc
