#pragma once

#include "tercel/functions.h"

namespace tercel::ops {

/// Of each square matrix in the last two axes.
Tensor determinant(const Tensor& x);

}  // namespace tercel::ops
