#pragma once

#include <string_view>

#include "tercel/functions.h"

namespace tercel::ops {

/// As NumPy's einsum. Operands are contracted from left to right, each pair by one `matmul`.
Tensor einsum(std::string_view equation, std::span<const Tensor> operands);

}  // namespace tercel::ops
