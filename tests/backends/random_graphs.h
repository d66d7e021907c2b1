#pragma once

#include "backends/case.h"

namespace tercel::testing {

/// It may hold the pattern of a rewrite rule, or a near miss of one. In long runs, about one in
/// 100,000 multiplies infinity by a sum that has cancelled to noise.
Graph random_graph(unsigned seed);

/// TERCEL_RANDOM_GRAPHS, or else `quick_count`.
unsigned random_graph_count(unsigned quick_count);

/// Empty if the backend agrees with the reference on that graph, and otherwise a report.
std::string check_random_graph(const Backend& backend, unsigned seed);

}  // namespace tercel::testing
