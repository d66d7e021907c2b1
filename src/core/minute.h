#pragma once

// The codes of the minute types, as the ONNX standard and ml_dtypes define them.

#include <cstdint>

#include "tercel/dtype.h"

namespace tercel {

constexpr bool is_minute_integer(DType dtype) { return dtype >= DType::i4 && dtype <= DType::u2; }

/// The bits that one element needs.
int bits_of(DType dtype);

/// The least and the greatest finite value of a minute type.
struct MinuteRange {
  double lowest;
  double highest;
};
MinuteRange range_of(DType dtype);

/// The value of each of the 256 bytes. The bits above the type's own do not count.
const float* minute_values(DType dtype);

/// Floats round to the nearest, and halves to even. What is too large becomes infinity, or else
/// NaN, or else the greatest value, whichever the type has. Integers truncate and wrap.
uint8_t minute_code(DType dtype, double value);

}  // namespace tercel
