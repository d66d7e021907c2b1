#pragma once

// One graph, run in legs by several backends.

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "backends/backend.h"
#include "backends/places.h"

namespace tercel {

struct Leg {
  /// They read only from this leg and earlier ones.
  std::vector<Tensor> nodes;
  /// Where it takes values from other legs, and leaves its own.
  gpu::Device* memory = nullptr;
  std::function<std::shared_ptr<const Plan>(const Graph&)> compile;
};

/// There is at least one leg. A node that is in none, as a rule a view, has just one operand, and
/// is taken again by each leg that needs it.
std::shared_ptr<const Plan> make_relay(const Graph& graph, std::span<const Leg> legs);

}  // namespace tercel
