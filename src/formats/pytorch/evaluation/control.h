#pragma once

// Branches and loops. What is known at load decides at load, and the rest becomes a step with
// regions, whose results are the differences that `Join` finds.

#include <functional>

#include "formats/pytorch/evaluation/machine.h"

namespace tercel::pytorch {

using Evaluation = std::function<Object()>;

/// Gives what the side gives that the condition picks.
Object branch(Machine& machine, const Object& condition, const Evaluation& yes,
              const Evaluation& no);

void loop(Machine& machine, const Evaluation& condition, const std::function<void()>& body);

/// Calls `body` on 0, 1, ..., count - 1.
void count_up(Machine& machine, const Object& count,
              const std::function<void(const Object&)>& body);

/// Makes runs fail with that message unless the condition holds.
void check(Machine& machine, const Object& condition, std::string message);

}  // namespace tercel::pytorch
