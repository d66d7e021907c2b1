#pragma once

// When tensors are computed without being asked for.

#include <span>

#include "tensor/devices.h"

namespace tercel {

/// A tracked leaf with these elements, on their device, or a placeholder.
Tensor make_leaf(Array array);
Tensor make_leaf(DType dtype, const Shape& shape, DeviceNumber device);

/// For tensors that were built under a `Deferral` which has ended. In eager mode it computes them
/// together. Otherwise it computes one whose pending graph has grown too large.
void compute_if_due(std::span<const Tensor> tensors);
Tensor when_due(Tensor x);

/// Computes those of a gradient's sources that are the outcome of many earlier steps of descent.
/// Between steps is where a loop can lose its history without harm.
void end_earlier_steps(std::span<const Tensor> sources);

}  // namespace tercel
