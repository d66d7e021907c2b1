#pragma once

// Timing the same work on the CPU and on a GPU.

#include <memory>

#include "backends/backend.h"
#include "backends/fork/table.h"
#include "backends/places.h"

namespace tercel::forking {

struct Contest {
  /// Its entry has no times yet.
  Measurement subject;
  std::shared_ptr<const Plan> on_cpu;
  std::shared_ptr<const Plan> on_device;
};

/// Times the two plans of `graph` on made-up operands in `memory`, and enters the outcome in the
/// table. No array of a caller's is read or written, so only a user's operation could notice.
ForkEntry rehearse(const Contest& contest, const Graph& graph, gpu::Device* memory);

/// For a user's operation, whose function may count its calls or refuse made-up operands. Each run
/// computes once, and the first few take the two sides in turn and are timed.
std::shared_ptr<const Plan> make_trial(Contest contest, const Graph& graph);

}  // namespace tercel::forking
