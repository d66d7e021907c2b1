#pragma once

// A session's plans, as people read them.

#include <span>
#include <string>
#include <vector>

#include "runtime/planner.h"

namespace tercel {

/// The kernels for these inputs, and if `seconds` is given, what each took in one run. A model that
/// has no single plan is run either way, and gets a `RunReport`.
PlanReport report_plan(Planner& planner, const Arguments& arguments,
                       std::vector<double>* seconds = nullptr);

std::string to_dot(const PlanReport& report, const Program& program, std::span<const Array> inputs);

}  // namespace tercel
