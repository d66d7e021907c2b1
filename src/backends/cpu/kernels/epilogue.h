#pragma once

#include "backends/cpu/plan_builder.h"

namespace tercel::cpu {

/// An operand that varies along the layer's features at most, with one element for each of them.
View per_feature(PlanBuilder& builder, const Tensor& x, const Tensor& layer);

/// A group's epilogue, with places for its operands.
class PlacedEpilogue {
 public:
  PlacedEpilogue() = default;
  /// `order` is that of the group's result, which the residual is brought into.
  PlacedEpilogue(PlanBuilder& builder, Step& step, const Group& group, const Axes& order);

  Finish resolve(const Frame& frame) const {
    Finish finish = settings_;
    finish.scale = frame.at(scale_);
    finish.bias = frame.at(bias_);
    finish.residual = frame.at(residual_);
    return finish;
  }

 private:
  Place scale_;
  Place bias_;
  Place residual_;
  Finish settings_;
};

/// Applies the part of `finish` that the routines leave to their callers.
inline void activate(const Finish& finish, const RowSet& rows) {
  if (finish.activation != nullptr) finish.activation(rows, finish.unary);
}

/// Applies all of `finish` to a panel of bare sums.
void finish_in_place(const Routines& routines, const Finish& finish, const RowSet& panel);

}  // namespace tercel::cpu
