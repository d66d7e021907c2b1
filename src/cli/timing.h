#pragma once

#include <functional>
#include <optional>

#include "cli/commands.h"
#include "cli/findings.h"

namespace tercel::cli {

/// Calls `step` `runs` times, or else for `seconds` and at least once. Gives the number of calls.
int64_t repeat(std::optional<int64_t> runs, double seconds, const std::function<void()>& step);

/// Of a session that has not run yet.
Timing time_runs(const Session& session, const Inputs& inputs, const BenchFlags& flags);

}  // namespace tercel::cli
