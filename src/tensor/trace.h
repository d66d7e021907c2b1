#pragma once

#include <memory>
#include <span>
#include <vector>

#include "backends/backend.h"
#include "tensor/ancestry.h"
#include "tensor/tracing.h"

namespace tercel {

/// A function's graph for one signature, and its plan.
class Trace {
 public:
  Trace(const TensorFunction& function, std::span<const Tensor> arguments);

  /// Whether the flags that steered the function are as they were, and its variables where they
  /// were.
  bool holds() const;

  /// Runs the plan.
  void replay(std::span<const Tensor> arguments, std::vector<Tensor>& results) const;

  /// Builds the graph again, on the arguments.
  void rebuild(std::span<const Tensor> arguments, std::vector<Tensor>& results) const;

 private:
  struct Step {
    Tensor tensor;
    std::vector<int> operands;  ///< Earlier steps, unless it comes from outside the function.
    int binding = -1;           ///< For a stand-in, its place among the arguments and actions.
  };

  void bind(std::span<const Tensor> arguments, std::vector<Tensor>& bindings) const;
  void deliver(std::span<Tensor> outputs, std::vector<Tensor>& results) const;

  std::vector<Tracing::Action> actions_;
  std::vector<Tracing::Condition> conditions_;
  std::vector<Tracing::Residence> residences_;
  std::vector<Step> steps_;
  std::vector<int> inputs_;   // the steps that the plan takes
  std::vector<int> outputs_;  // and gives: the results and then the assignments, reversed
  std::vector<bool> has_result_;
  std::vector<Variable> assigned_;
  Ancestry::Shared constants_;
  std::shared_ptr<const Plan> plan_;
};

}  // namespace tercel
