#pragma once

#include <optional>

#include "tercel/functions.h"

namespace tercel::ops {

/// One of each for each target. Both of the first are 0 where it is ignored.
struct ClassLosses {
  Tensor losses;
  Tensor weights;
  Tensor ignored;
};

/// Minus the weighted logarithm of each target's class. `logarithms` is [batch, classes, ...], and
/// `class_weights` is optional.
ClassLosses class_losses(const Tensor& logarithms, const Tensor& targets,
                         const Tensor& class_weights, std::optional<int64_t> ignored_class);

}  // namespace tercel::ops
