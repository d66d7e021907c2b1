#pragma once

#include "runtime/runner.h"
#include "runtime/target.h"

namespace tercel {

/// Runs a model by Tercel's own plans. It plans at once if the options give shapes.
std::unique_ptr<Runner> make_plan_runner(const Model& model, Target target,
                                         const SessionOptions& options);

}  // namespace tercel
