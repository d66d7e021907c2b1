#include "core/unused_bits.h"

#include <algorithm>

#include "core/minute.h"

namespace tercel {
namespace {

constexpr std::byte all_bits{0xFF};

std::byte used_bits(DType dtype) {
  if (dtype == DType::boolean) return std::byte{1};
  return is_minute(dtype) ? all_bits >> (8 - bits_of(dtype)) : all_bits;
}

}  // namespace

bool has_unused_bits_set(const Array& array) {
  const std::byte used = used_bits(array.dtype());
  if (used == all_bits) return false;
  std::byte set{};
  for (const std::byte element : array.bytes()) set |= element;
  return set > used;
}

void clear_unused_bits(const Array& array) {
  const std::byte used = used_bits(array.dtype());
  if (used == all_bits) return;
  const bool is_boolean = array.dtype() == DType::boolean;
  for (std::byte& element : array.bytes())
    element = is_boolean ? std::min(element, used) : element & used;
}

}  // namespace tercel
