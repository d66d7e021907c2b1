#pragma once

#include <functional>
#include <span>
#include <vector>

#include "tercel/tensor.h"

namespace tercel {

/// The gradient of `y` with respect to each source, as tensors that can be differentiated in turn.
/// There is no tensor where no path of floats leads from a source to `y`.
///
/// `seed` is the gradient at `y`, of its type and shape. Without one it is all ones, which gives
/// the gradient of the sum of `y`.
///
/// It follows history that is not yet computed, or was made under `record()`. It throws if history
/// that was dropped may have led to a source.
std::vector<Tensor> grad(const Tensor& y, std::span<const Tensor> sources, const Tensor& seed = {});
Tensor grad(const Tensor& y, const Tensor& source, const Tensor& seed = {});

/// The value of `x`, through which no gradient flows.
Tensor detach(const Tensor& x);

struct ValueAndGrad {
  Tensor value;
  std::vector<Tensor> gradients;
};

/// Calls `function` under `record()`, and differentiates its result with respect to each argument.
ValueAndGrad value_and_grad(const std::function<Tensor(std::span<const Tensor>)>& function,
                            std::span<const Tensor> arguments);

}  // namespace tercel
