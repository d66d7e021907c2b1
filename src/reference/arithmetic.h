#pragma once

// Arithmetic that is defined for every value. Integers wrap, and NaN propagates.

#include <cmath>
#include <concepts>
#include <cstdint>
#include <type_traits>

#include "tercel/functions.h"

namespace tercel::reference::arithmetic {

template <class T>
struct Wrapping {
  using Type = T;
};

// Never narrower than `unsigned`, or promotion would make it signed again.
template <std::integral T>
struct Wrapping<T> {
  using Type = std::conditional_t<sizeof(T) <= sizeof(uint32_t), uint32_t, uint64_t>;
};

/// `x` in a type whose arithmetic cannot overflow.
template <class T>
auto wrapping(T x) {
  return static_cast<Wrapping<T>::Type>(x);
}

template <class T>
bool is_nan(T x) {
  if constexpr (std::floating_point<T>) return std::isnan(x);
  return false;
}

template <class T>
bool is_negative(T x) {
  if constexpr (std::is_signed_v<T>) return x < 0;
  return false;
}

inline constexpr auto add = []<class T>(T a, T b) { return T(wrapping(a) + wrapping(b)); };
inline constexpr auto subtract = []<class T>(T a, T b) { return T(wrapping(a) - wrapping(b)); };
inline constexpr auto multiply = []<class T>(T a, T b) { return T(wrapping(a) * wrapping(b)); };
inline constexpr auto negative = []<class T>(T x) { return T(-wrapping(x)); };
inline constexpr auto maximum = []<class T>(T a, T b) { return a > b || is_nan(a) ? a : b; };
inline constexpr auto minimum = []<class T>(T a, T b) { return a < b || is_nan(a) ? a : b; };

template <class T>
T merged(Merge merge, T present, T update) {
  switch (merge) {
    case Merge::add: return add(present, update);
    case Merge::multiply: return multiply(present, update);
    case Merge::maximum: return maximum(present, update);
    case Merge::minimum: return minimum(present, update);
    case Merge::replace: break;
  }
  return update;
}

inline constexpr auto abs = []<class T>(T x) {
  if constexpr (std::floating_point<T>) return std::abs(x);
  return is_negative(x) ? negative(x) : x;
};

inline constexpr auto sign = []<class T>(T x) {
  if (is_negative(x)) return T(-1);
  return x > 0 ? T(1) : x;
};

inline constexpr auto divide = []<class T>(T a, T b) {
  if constexpr (std::integral<T>) {
    if (b == 0) return T(0);
    if (is_negative(b) && b == T(-1)) return negative(a);
  }
  return T(a / b);
};

inline constexpr auto fmod = []<class T>(T a, T b) {
  if constexpr (std::floating_point<T>) return std::fmod(a, b);
  return b == 0 ? T(0) : subtract(a, multiply(divide(a, b), b));
};

inline constexpr auto remainder = []<class T>(T a, T b) {
  const T rest = fmod(a, b);
  if constexpr (std::floating_point<T>) {
    if (rest == 0) return std::copysign(rest, b);
  }
  return rest != 0 && is_negative(rest) != is_negative(b) ? add(rest, b) : rest;
};

inline constexpr auto pow = []<class T>(T base, T exponent) {
  if constexpr (std::floating_point<T>) {
    return T(std::pow(double{base}, double{exponent}));
  } else {
    // 1 / base^n truncates to 0, unless the base is 1 or -1 and so its own inverse.
    if (is_negative(exponent) && abs(base) != 1) return T(0);
    T power = 1;
    for (auto bits = wrapping(exponent); bits != 0; bits >>= 1) {
      if ((bits & 1) != 0) power = multiply(power, base);
      base = multiply(base, base);
    }
    return power;
  }
};

}  // namespace tercel::reference::arithmetic
