#pragma once

// The C++ type behind each element type, and conversion between them.

#include <bit>
#include <cmath>
#include <concepts>
#include <limits>
#include <type_traits>

#include "tercel/dtype.h"

namespace tercel {

/// IEEE half precision.
struct Float16 {
  static constexpr DType dtype = DType::f16;

  Float16() = default;
  explicit Float16(double number) : value(static_cast<_Float16>(number)) {}
  explicit operator float() const { return static_cast<float>(value); }

  _Float16 value;
};

/// The upper half of a float.
struct BFloat16 {
  static constexpr DType dtype = DType::bf16;

  BFloat16() = default;
  explicit BFloat16(double number) {
    const auto wide = std::bit_cast<uint32_t>(static_cast<float>(number));
    const uint32_t nearest_even = wide + 0x7FFF + ((wide >> 16) & 1);
    const uint32_t quiet_nan = wide | 0x400000;
    bits = static_cast<uint16_t>((std::isnan(number) ? quiet_nan : nearest_even) >> 16);
  }
  explicit operator float() const { return std::bit_cast<float>(uint32_t{bits} << 16); }

  uint16_t bits;
};

template <class T>
concept NarrowFloat = std::same_as<T, Float16> || std::same_as<T, BFloat16>;

template <class T>
concept AnyFloat = std::floating_point<T> || NarrowFloat<T>;

/// A cast that is defined for every value. Floats saturate on the way to integers, with NaN as 0;
/// integers wrap.
template <class To, class From>
To convert(From value) {
  if constexpr (std::same_as<To, From>) {
    return value;
  } else if constexpr (NarrowFloat<From>) {
    return convert<To>(static_cast<float>(value));
  } else if constexpr (NarrowFloat<To>) {
    return To(static_cast<double>(value));
  } else if constexpr (std::floating_point<From> && std::integral<To> && !std::same_as<To, bool>) {
    using Limits = std::numeric_limits<To>;
    if (value >= static_cast<From>(Limits::max())) return Limits::max();
    if (value <= static_cast<From>(Limits::min())) return Limits::min();
    return std::isnan(value) ? To{0} : static_cast<To>(value);
  } else {
    return static_cast<To>(value);
  }
}

[[noreturn]] void refuse_arithmetic(DType dtype);

/// Calls `function.operator()<T>()`, where `T` is the C++ type of `dtype`. Throws on strings and on
/// the minute types.
template <class Function>
decltype(auto) visit_dtype(DType dtype, Function&& function) {
  switch (dtype) {
    case DType::f32: return function.template operator()<float>();
    case DType::f64: return function.template operator()<double>();
    case DType::f16: return function.template operator()<Float16>();
    case DType::bf16: return function.template operator()<BFloat16>();
    case DType::i8: return function.template operator()<int8_t>();
    case DType::i16: return function.template operator()<int16_t>();
    case DType::i32: return function.template operator()<int32_t>();
    case DType::i64: return function.template operator()<int64_t>();
    case DType::u8: return function.template operator()<uint8_t>();
    case DType::u16: return function.template operator()<uint16_t>();
    case DType::u32: return function.template operator()<uint32_t>();
    case DType::u64: return function.template operator()<uint64_t>();
    case DType::boolean: return function.template operator()<bool>();
    default: refuse_arithmetic(dtype);
  }
}

}  // namespace tercel
