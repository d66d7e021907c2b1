#pragma once

// Casts that go beyond `cast`.

#include "tercel/functions.h"

namespace tercel::ops {

/// A cast to a minute type in which a number out of range becomes the nearest in range.
Tensor saturated(const Tensor& x, DType dtype);

enum class PowerRounding : uint8_t { up, down, nearest };

/// The magnitudes as float8_e8m0fnu. Those out of range become NaN unless they `saturate`.
Tensor to_power_of_two(const Tensor& x, PowerRounding rounding, bool saturate);

/// The elements of fewer than 8 bits that `bytes` holds, the first of each in its lowest bits.
Tensor unpacked(const Tensor& bytes, DType dtype, const Shape& shape);

/// The numbers that strings spell. Anything else is an error when the graph runs.
Tensor parse_numbers(const Tensor& strings, DType dtype);

/// Integers in full, and floats to 8 digits or as "NaN", "INF" and "-INF".
Array print_numbers(const Array& numbers);

}  // namespace tercel::ops
