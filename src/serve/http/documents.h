#pragma once

// The JSON that describes the server and its models.

#include <memory>
#include <span>
#include <string>

#include "serve/service.h"

namespace tercel::serve::http {

std::string server_metadata();
std::string model_metadata(const ModelInfo& model);
std::string model_readiness(const ModelInfo& model);
/// As Triton's, whose shapes leave out the first axis if the model is batched.
std::string model_config(const ModelInfo& model);
std::string model_statistics(std::span<const std::shared_ptr<const ModelInfo>> models);
std::string repository_index(std::span<const ModelStatus> models, bool only_ready);

}  // namespace tercel::serve::http
