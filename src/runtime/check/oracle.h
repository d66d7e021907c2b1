#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "graph/graph.h"

namespace tercel {

/// How far one array is from another. An element's error is relative to the sum of its own
/// magnitude and the root mean square of all, and is at most 1. Indices and strings either match or
/// err by 1, and so does an array of another type or shape.
struct Deviation {
  double largest = 0;
  double root_mean_square = 0;
  int64_t position = 0;  ///< Of the largest.
};

Deviation deviation_of(const Array& actual, const Array& expected);

/// The graph for an oracle to evaluate, as defined or for that trial.
Graph graph_for_trial(const Graph& graph, std::optional<int> trial, bool allows_bf16);

/// Knows what some outputs should be, and how far rounding can move each.
class Oracle {
 public:
  /// Computes them on the reference: as they are defined, or `jittered` for that trial.
  using Evaluate = std::function<std::vector<Array>(std::optional<int> trial)>;

  explicit Oracle(Evaluate evaluate);
  /// For a graph's. It keeps a reference to `inputs`.
  Oracle(const Graph& graph, std::span<const Array> inputs, bool allows_bf16);

  size_t size() const { return expected_.size(); }
  const Array& expected(size_t output) const { return expected_[output]; }

  /// Whether rounding explains the difference. Unless that is plain, it runs the reference again.
  bool accepts(size_t output, const Array& actual);

 private:
  void add_trial();

  Evaluate evaluate_;
  std::vector<Array> expected_;
  std::vector<Deviation> spreads_;  // for each output, the worst of the trials so far
  int trials_ = 0;
};

}  // namespace tercel
