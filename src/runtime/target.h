#pragma once

#include <memory>
#include <string>

#include "backends/backend.h"
#include "tercel/session.h"

namespace tercel {

/// Where a session runs: its options, checked and with the defaults filled in.
struct Target {
  std::string device;
  std::string backend_name;
  int threads = 1;
  std::shared_ptr<const Backend> backend;
};

/// The options' disabled rules take the place of those in `rewrites`.
Target choose_target(const SessionOptions& options, const RewriteOptions& rewrites = {});

}  // namespace tercel
