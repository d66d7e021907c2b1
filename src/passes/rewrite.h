#pragma once

#include <functional>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "graph/graph.h"

namespace tercel {

struct RewriteOptions {
  /// These two hold the optimizer back, which is how a wrong rewrite is found.
  std::vector<std::string> disabled_rules;
  int64_t most_rewrites = std::numeric_limits<int64_t>::max();
  /// Set by a backend that runs some dequantized layers faster on floats than on integers.
  std::function<bool(const Tensor& layer)> is_faster_on_floats;
  /// Told of each rewrite as it is made.
  std::function<void(std::string_view rule, const Tensor& from, const Tensor& to)> on_rewrite;
};

/// The names of all rules, in the order in which they are tried.
std::vector<std::string_view> rule_names();

/// An equivalent graph over the same inputs.
Graph optimize(const Graph& graph, const RewriteOptions& options = {});

}  // namespace tercel
