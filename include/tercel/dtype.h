#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace tercel {

/// An element type.
// clang-format off
enum class DType : uint8_t {
  f32, f64, f16, bf16, i8, i16, i32, i64, u8, u16, u32, u64, boolean,
  // Minute types, which can be moved and cast. An element takes a byte, and fills its low bits.
  f8e4m3fn, f8e4m3fnuz, f8e5m2, f8e5m2fnuz, f8e8m0, f4e2m1, i4, u4, i2, u2,
  // Strings can be moved and compared for equality.
  string,
};
// clang-format on

/// NumPy's name for the type, or that of ml_dtypes, such as "float32".
std::string_view name_of(DType dtype);
std::optional<DType> dtype_named(std::string_view name);

/// The bytes that one element takes.
int64_t size_of(DType dtype);

constexpr bool is_float(DType dtype) { return dtype <= DType::bf16; }
constexpr bool is_narrow_float(DType dtype) { return dtype == DType::f16 || dtype == DType::bf16; }
constexpr bool is_integer(DType dtype) { return dtype >= DType::i8 && dtype <= DType::u64; }

constexpr bool is_minute(DType dtype) { return dtype >= DType::f8e4m3fn && dtype <= DType::u2; }

/// An element of an array of strings. It refers to bytes, as a rule UTF-8, that the array owns.
class Text {
 public:
  static constexpr DType dtype = DType::string;

  Text() = default;
  explicit Text(const std::string* string) : string_(string) {}

  std::string_view view() const { return string_ != nullptr ? *string_ : std::string_view(); }
  bool operator==(const Text& other) const { return view() == other.view(); }

 private:
  const std::string* string_ = nullptr;
};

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
