#pragma once

// Sorting numbers together with their positions, as plain unsigned integers.

#include <bit>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <span>
#include <type_traits>

namespace tercel {

/// The longest list whose positions fit in ranks.
inline constexpr int64_t most_ranked = int64_t{1} << 32;

template <class T>
using SortKey = std::conditional_t<sizeof(T) <= 4, uint32_t, uint64_t>;

/// An integer that sorts as `value` does. The two zeros have one key, and all NaNs the largest.
template <class T>
  requires std::is_arithmetic_v<T>
SortKey<T> sort_key(T value) {
  using Key = SortKey<T>;
  constexpr int top = 8 * sizeof(Key) - 1;
  constexpr Key sign = Key{1} << top;
  if constexpr (std::floating_point<T>) {
    const auto bits = std::bit_cast<Key>(value + T{0});
    return (bits ^ (-(bits >> top) | sign)) | -Key{std::isnan(value)};
  } else {
    return static_cast<Key>(value) ^ (std::is_signed_v<T> ? sign : 0);
  }
}

/// A key above a position. No two in a list are equal, so any sort of them is stable.
template <class T>
using Rank = std::conditional_t<sizeof(T) <= 4, uint64_t, __uint128_t>;

template <class T>
Rank<T> rank_of(T value, int64_t position, bool descending) {
  const SortKey<T> key = sort_key(value) ^ -SortKey<T>{descending};
  return Rank<T>{key} << (4 * sizeof(Rank<T>)) | static_cast<uint32_t>(position);
}

template <class AnyRank>
int64_t position_in(AnyRank rank) {
  return static_cast<uint32_t>(rank);
}

/// Moves the `count` least ranks to the front, in order.
void sort_least(std::span<uint64_t> ranks, size_t count);
void sort_least(std::span<__uint128_t> ranks, size_t count);

/// Moves them there in any order, but with the greatest of them last.
void select_least(std::span<uint64_t> ranks, size_t count);
void select_least(std::span<__uint128_t> ranks, size_t count);

}  // namespace tercel
