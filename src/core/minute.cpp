#include "core/minute.h"

#include <algorithm>
#include <array>
#include <limits>
#include <span>

#include "core/elements.h"

namespace tercel {
namespace {

constexpr int minute_count = static_cast<int>(DType::u2) - static_cast<int>(DType::f8e4m3fn) + 1;

size_t index_of(DType dtype) {
  return static_cast<size_t>(dtype) - static_cast<size_t>(DType::f8e4m3fn);
}

struct FloatFormat {
  int sign;  // its bit
  int mantissa_bits;
  int bias;
  int greatest;  // finite code
  int overflow;
  int nan;

  /// The "uz" types spend its code on NaN.
  bool has_negative_zero() const { return overflow != sign; }
};

// In the order of DType.
constexpr auto float_formats = std::to_array<FloatFormat>({{0x80, 3, 7, 0x7E, 0x7F, 0x7F},
                                                           {0x80, 3, 8, 0x7F, 0x80, 0x80},
                                                           {0x80, 2, 15, 0x7B, 0x7C, 0x7E},
                                                           {0x80, 2, 16, 0x7F, 0x80, 0x80},
                                                           {0x00, 0, 127, 0xFE, 0xFF, 0xFF},
                                                           {0x08, 1, 1, 0x07, 0x07, 0x08}});

float decode(DType dtype, int byte) {
  const int codes = 1 << bits_of(dtype);
  const int code = byte % codes;
  if (is_minute_integer(dtype)) {
    const bool is_signed = dtype == DType::i4 || dtype == DType::i2;
    return is_signed && code >= codes / 2 ? code - codes : code;
  }
  const FloatFormat& format = float_formats.at(index_of(dtype));
  const int magnitude = code & ~format.sign;
  const float sign = code == magnitude ? 1 : -1;
  if (magnitude > format.greatest || (code == format.sign && !format.has_negative_zero())) {
    const bool is_infinite = magnitude == format.overflow && format.overflow != format.nan;
    return std::copysign(is_infinite ? INFINITY : NAN, sign);
  }
  if (dtype == DType::f8e8m0) return std::ldexp(1.0F, code - format.bias);
  const int exponent = std::max(magnitude >> format.mantissa_bits, 1);
  const int steps = magnitude - ((exponent - 1) << format.mantissa_bits);
  return std::ldexp(sign * steps, exponent - format.bias - format.mantissa_bits);
}

/// The type with neither sign nor mantissa has no zero either. Its halves round up.
int encode_power_of_two(const FloatFormat& format, double value) {
  if (!(value > 0 && std::isfinite(value))) return format.nan;
  return std::clamp(std::ilogb(value / 0.75) + format.bias, 0, format.overflow);
}

int encode_float(const FloatFormat& format, double value) {
  const int sign = std::signbit(value) ? format.sign : 0;
  if (std::isnan(value)) return format.has_negative_zero() ? format.nan ^ sign : format.nan;
  constexpr int double_mantissa_bits = std::numeric_limits<double>::digits - 1;
  constexpr int double_bias = std::numeric_limits<double>::max_exponent - 1;
  const double magnitude = std::min(std::abs(value), 0x1p20);  // too large for any of the types
  const int64_t exponent = std::max<int64_t>(
      (std::bit_cast<int64_t>(magnitude) >> double_mantissa_bits) - double_bias, 1 - format.bias);
  // Adding a number whose last place is one step of the format leaves the rounded count there.
  const int64_t shift = (exponent + double_bias + double_mantissa_bits - format.mantissa_bits)
                        << double_mantissa_bits;
  const int64_t steps = std::bit_cast<int64_t>(magnitude + std::bit_cast<double>(shift)) - shift;
  const int code = static_cast<int>(((exponent + format.bias - 1) << format.mantissa_bits) + steps);
  if (code > format.greatest) return format.overflow | sign;
  return code != 0 || format.has_negative_zero() ? code | sign : 0;
}

}  // namespace

int bits_of(DType dtype) {
  if (dtype == DType::i2 || dtype == DType::u2) return 2;
  if (dtype == DType::i4 || dtype == DType::u4 || dtype == DType::f4e2m1) return 4;
  return static_cast<int>(8 * size_of(dtype));
}

const float* minute_values(DType dtype) {
  static const auto tables = [] {
    std::array<std::array<float, 256>, minute_count> values;
    for (int index = 0; index < minute_count; ++index) {
      const auto type = static_cast<DType>(static_cast<int>(DType::f8e4m3fn) + index);
      for (int byte = 0; byte < 256; ++byte) values[index][byte] = decode(type, byte);
    }
    return values;
  }();
  return tables.at(index_of(dtype)).data();
}

MinuteRange range_of(DType dtype) {
  MinuteRange range{1, 1};
  for (const double value : std::span(minute_values(dtype), 256)) {
    if (!std::isfinite(value)) continue;
    range = {std::min(range.lowest, value), std::max(range.highest, value)};
  }
  return range;
}

uint8_t minute_code(DType dtype, double value) {
  if (is_minute_integer(dtype)) return convert<int64_t>(value) & ((1 << bits_of(dtype)) - 1);
  const FloatFormat& format = float_formats.at(index_of(dtype));
  return dtype == DType::f8e8m0 ? encode_power_of_two(format, value) : encode_float(format, value);
}

}  // namespace tercel
