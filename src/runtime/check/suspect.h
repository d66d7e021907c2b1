#pragma once

#include <functional>
#include <memory>

#include "backends/backend.h"
#include "program/origins.h"
#include "tercel/check.h"

namespace tercel {

/// The backend that is being checked.
struct Suspect {
  /// Makes it anew, with its optimizer held back and listened to as the options say.
  std::function<std::shared_ptr<const Backend>(const RewriteOptions&)> make;
  bool allows_bf16 = false;
};

/// As `tercel::check`, with all the inputs given.
CheckResult check_backend(const Model& model, const NamedValues& inputs, const Suspect& suspect);

/// Finds the node, and then the rewrite or the kernel, that makes one output of `graph` differ.
Difference find_cause(const Graph& graph, size_t output, std::span<const Array> inputs,
                      const Suspect& suspect, const Origins& origins);

}  // namespace tercel
