#pragma once

// A `tercel_tensor` as an `Array`, and back.

#include <span>
#include <vector>

#include "tercel.h"
#include "tercel/array.h"

namespace tercel::c_api {

/// A caller's tensor, whose size fits its type and shape.
struct GivenTensor {
  explicit GivenTensor(const tercel_tensor* tensor);

  /// An array over the caller's memory.
  Array borrow() const;
  Array copy_strings() const;

  DType dtype;
  Shape shape;
  std::span<const std::byte> bytes;
};

/// Points into `array`, and for an array of strings also into `strings`, which it fills.
tercel_tensor view_of(const Array& array, std::vector<tercel_bytes>& strings);

}  // namespace tercel::c_api
