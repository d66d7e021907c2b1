#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tercel/dtype.h"
#include "tercel/shape.h"

namespace tercel {

class DeviceMemory;

/// Dense row-major elements, in host memory or on a device. Copies of an `Array` share them.
class Array {
 public:
  /// No array at all: `has_value()` is false.
  Array() = default;

  static Array uninitialized(DType dtype, const Shape& shape);
  static Array zeros(DType dtype, const Shape& shape);

  /// Wraps memory that is aligned to the element size. It must outlive the array, unless `owner`
  /// keeps it alive.
  static Array borrow(DType dtype, const Shape& shape, const void* data,
                      std::shared_ptr<const void> owner = nullptr);

  /// Copies `bytes`, which need no alignment and must have exactly the array's size.
  static Array copy_of(DType dtype, const Shape& shape, std::span<const std::byte> bytes);

  template <class T>
  static Array of(const Shape& shape, const std::vector<T>& values) {
    return copy_of(dtype_of<T>(), shape, std::as_bytes(std::span(values)));
  }

  static Array of_strings(const Shape& shape, std::vector<std::string> strings);

  /// An array without axes that holds `value`, converted to `dtype`.
  static Array scalar(DType dtype, double value);

  /// For the library's own use: `to_device` makes such arrays.
  static Array in_memory_of(DType dtype, const Shape& shape,
                            std::shared_ptr<const DeviceMemory> memory);

  bool has_value() const { return size_ >= 0; }
  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  int rank() const { return shape_.size(); }
  int64_t size() const { return size_; }
  int64_t byte_size() const { return size_ * size_of(dtype_); }

  /// Such as "cpu" or "cuda:0".
  std::string_view device() const;
  /// Null in host memory.
  const DeviceMemory* device_memory() const { return device_memory_; }
  /// The array itself if it is in host memory, and otherwise a copy there.
  Array on_host() const;

  /// These and `values` throw for an array on a device.
  std::byte* data() const {
    if (device_memory_ != nullptr) [[unlikely]]
      refuse_host_access();
    return data_;
  }
  std::span<std::byte> bytes() const { return {data(), static_cast<size_t>(byte_size())}; }

  /// The elements. Throws unless they are of type `T`.
  template <class T>
  std::span<T> values() const {
    expect_dtype(dtype_of<std::remove_const_t<T>>());
    return {reinterpret_cast<T*>(data()), static_cast<size_t>(size_)};
  }

  /// The elements of an array of any type of number, converted.
  std::vector<double> to_doubles() const;
  std::vector<int64_t> to_integers() const;

  std::vector<std::string> to_strings() const;

  /// The same elements under another shape.
  Array reshaped(const Shape& shape) const;
  /// A copy in host memory.
  Array clone() const;
  /// Overwrites the elements with those of an array of the same type and shape, wherever each is.
  void assign(const Array& source) const;

  /// Whether the array keeps its elements alive, and nothing else does.
  bool is_sole_owner() const { return owner_.use_count() == 1; }

 private:
  void expect_dtype(DType dtype) const;
  [[noreturn]] void refuse_host_access() const;

  DType dtype_ = DType::f32;
  Shape shape_;
  int64_t size_ = -1;
  std::byte* data_ = nullptr;
  const DeviceMemory* device_memory_ = nullptr;
  std::shared_ptr<const void> owner_;
};

}  // namespace tercel
