#pragma once

#include <memory>
#include <string>

#include "runtime/runner.h"

namespace tercel {

struct Selection {
  std::unique_ptr<Runner> runner;
  std::string reason;  ///< As `SessionStats::backend_reason`.
};

/// Prepares the model on the backend that the options and its table of valid ones call for.
Selection select_backend(const Model& model, const SessionOptions& options);

}  // namespace tercel
