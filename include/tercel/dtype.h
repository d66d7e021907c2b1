#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace tercel {

/// An element type.
enum class DType : uint8_t { f32, f64, f16, bf16, i8, i16, i32, i64, u8, u16, u32, u64, boolean };

/// NumPy's name for the type, such as "float32".
std::string_view name_of(DType dtype);
std::optional<DType> dtype_named(std::string_view name);

/// The bytes that one element takes.
int64_t size_of(DType dtype);

constexpr bool is_float(DType dtype) { return dtype <= DType::bf16; }
constexpr bool is_narrow_float(DType dtype) { return dtype == DType::f16 || dtype == DType::bf16; }
constexpr bool is_integer(DType dtype) { return dtype >= DType::i8 && dtype <= DType::u64; }

/// The element type that the C++ type `T` stands for.
template <class T>
constexpr DType dtype_of() {
  if constexpr (std::same_as<T, bool>) {
    return DType::boolean;
  } else if constexpr (std::integral<T>) {
    constexpr int width = sizeof(T) == 8 ? 3 : sizeof(T) / 2;
    constexpr DType narrowest = std::signed_integral<T> ? DType::i8 : DType::u8;
    return static_cast<DType>(static_cast<int>(narrowest) + width);
  } else if constexpr (std::same_as<T, float>) {
    return DType::f32;
  } else if constexpr (std::same_as<T, double>) {
    return DType::f64;
  } else {
    return T::dtype;
  }
}

}  // namespace tercel
