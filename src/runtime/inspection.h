#pragma once

// A session's plans, as people read them.

#include <span>
#include <string>
#include <vector>

#include "runtime/planner.h"

namespace tercel {

/// The kernels for these inputs, and if `seconds` is given, what each took in one run. A model that
/// is interpreted has to be run either way, and its pieces are reported one after another.
PlanReport report_plan(Planner& planner, const Arguments& arguments,
                       std::vector<double>* seconds = nullptr);

std::string to_dot(const PlanReport& report, const Program& program, std::span<const Array> inputs);

}  // namespace tercel
