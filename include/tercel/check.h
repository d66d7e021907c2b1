#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "tercel/model.h"

namespace tercel {

/// Where a model's optimized plans first depart from the reference by more than rounding explains.
struct Difference {
  /// The model's first node whose result differs, and its operator.
  std::string node;
  std::string operation;

  /// The element of that result which differs most.
  Shape position;
  double expected = 0;
  double actual = 0;

  /// The rewrite rule that brings the difference in. Empty if it is there without any.
  std::string rule;
  /// The kernel that computes the result. Empty if the rule's own result is wrong.
  std::string kernel;
};

struct CheckResult {
  /// How often a plan ran and was compared. Control flow, and shapes that depend on values, make a
  /// model several plans.
  int64_t plan_runs = 0;
  /// The largest error among the floats that passed, each over the sum of its own magnitude and its
  /// tensor's root mean square.
  double largest_error = 0;
  std::optional<Difference> difference;
};

/// Runs the model as `options` say, and compares each plan's results with the reference evaluator's
/// for the same operands. Inputs that are left out are made up, in the shapes that `options.shapes`
/// and `options.batch` give or else in small ones.
CheckResult check(const Model& model, const NamedValues& inputs = {},
                  const SessionOptions& options = {});

/// A few sentences, each on a line.
std::string describe(const CheckResult& result);

}  // namespace tercel
