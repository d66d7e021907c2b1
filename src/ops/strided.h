#pragma once

#include "core/shapes.h"
#include "tercel/functions.h"

namespace tercel::ops {

/// The tensor whose elements lie in the list `storage` from `offset` on, `strides` apart. It is a
/// view unless its axes overlap or interleave. Throws if it reaches outside.
Tensor strided(const Tensor& storage, const Shape& shape, const Strides& strides, int64_t offset);

}  // namespace tercel::ops
