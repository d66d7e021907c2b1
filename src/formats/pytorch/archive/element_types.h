#pragma once

// Element types by PyTorch's numbers for them, which is how models hold them as values.

#include <cstdint>
#include <string_view>

#include "tercel/dtype.h"

namespace tercel::pytorch {

bool is_complex_code(int64_t code);
/// Of a complex type, that of its parts. Throws `unsupported` on a type that Tercel lacks.
DType dtype_from_code(int64_t code);
int64_t code_of(DType dtype);

/// From a name such as "torch.FloatStorage", or -1.
int64_t code_of_global(std::string_view name);
/// From the numbers in exported programs, which differ.
int64_t code_of_exported(int64_t number);

}  // namespace tercel::pytorch
