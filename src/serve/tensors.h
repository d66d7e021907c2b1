#pragma once

// Tensors as the Open Inference Protocol has them. All of these throw a `Failure` that names the
// input, with what was expected and what was received.

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "tercel/array.h"

namespace tercel::serve {

/// Such as "FP32" or "BYTES". Empty for a type that the protocol lacks.
std::string_view datatype_of(DType dtype);

/// What a request says about an input, before its elements are read.
struct InputHeader {
  /// Refuses an unknown type, too many axes, a negative extent and a count that overflows.
  InputHeader(std::string_view name, std::string_view datatype, std::span<const int64_t> extents);

  /// Refuses any other number of elements than the shape has. Call it before making the array.
  void expect_count(size_t received) const;

  std::string_view name;
  DType dtype;
  Shape shape;
  int64_t count;
};

/// An array from raw contents: little-endian elements, or for BYTES a 4-byte length before each.
Array array_from_raw(const InputHeader& input, std::string_view raw);

/// The size of an array's raw contents.
size_t raw_size(const Array& array);
void append_raw(std::string& out, const Array& array);

}  // namespace tercel::serve
