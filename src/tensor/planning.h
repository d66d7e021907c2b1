#pragma once

// From users' tensors to plans. A backend gets a copy of the graph, over placeholders, so no plan
// or pass ever sees a node that can change.

#include <memory>
#include <span>
#include <vector>

#include "backends/backend.h"
#include "tensor/walk.h"
#include "tercel/modes.h"

namespace tercel {

/// A new plan for the entries `outputs`. It takes the walk's inputs, in order.
std::shared_ptr<const Plan> make_plan(const Walk& walk, std::span<const int> outputs,
                                      const Modes& modes);

struct BoundPlan {
  std::shared_ptr<const Plan> plan;
  std::vector<Array> inputs;
};

/// The same from the process's cache, for a walk whose inputs have their elements.
///
/// A number in the graph is part of the plan until it is seen to change, as a learning rate does.
/// From then on it is an input.
BoundPlan find_plan(const Walk& walk, std::span<const int> outputs);

/// Runs `plan`, and leaves outputs that depend on no other array.
void run_plan(const Plan& plan, std::span<const Array> inputs, std::span<Array> outputs);

}  // namespace tercel
