#pragma once

#include <memory>
#include <string>

#include "backends/backend.h"
#include "backends/places.h"
#include "tercel/session.h"

namespace tercel {

/// Where a session runs: its options, checked and with the defaults filled in.
struct Target {
  std::string device = "cpu";
  gpu::Device* gpu = nullptr;  ///< Null for the CPU.
  /// Where values stay between plans and between runs. With `fork` that is the host.
  gpu::Device* home = nullptr;
  std::string backend_name = "native";
  int threads = 1;
  /// Whether products may round their operands, at worst to bfloat16.
  bool may_round = false;
  std::shared_ptr<const Backend> backend;
};

/// Refuses what no backend would take.
void check_options(const SessionOptions& options);

/// For a built-in backend, and options that were checked. Their disabled rules take the place of
/// those in `rewrites`.
Target choose_target(const SessionOptions& options, const RewriteOptions& rewrites = {});

}  // namespace tercel
