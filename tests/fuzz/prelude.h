#pragma once

// What a build under sanitizers precompiles, and puts before every source of the library.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <numeric>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <variant>
#include <vector>

#include "tercel/shape.h"

// A shape has room for all the axes that it could have, so a sanitizer takes no notice of a read
// past the last. These make it a fault.
namespace tercel {

template <>
inline const int64_t& Shape::operator[](int64_t axis) const {
  if (axis < 0 || axis >= size_) __builtin_trap();
  return data()[axis];
}

template <>
inline int64_t& Shape::operator[](int64_t axis) {
  if (axis < 0 || axis >= size_) __builtin_trap();
  return data()[axis];
}

template <>
inline const int64_t& Shape::back() const {
  return (*this)[size_ - 1];
}

template <>
inline int64_t& Shape::back() {
  return (*this)[size_ - 1];
}

template <>
inline Shape Shape::range(int first, int last) const {
  if (first < 0 || first > last || last > size_) __builtin_trap();
  return {begin() + first, begin() + last};
}

}  // namespace tercel
