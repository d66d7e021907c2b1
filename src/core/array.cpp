#include "tercel/array.h"

#include <algorithm>

#include "core/elements.h"
#include "core/fail.h"
#include "core/memory.h"
#include "core/minute.h"

namespace tercel {
namespace {

template <class To>
std::vector<To> converted(const Array& array) {
  std::vector<To> result(array.size());
  if (is_minute(array.dtype())) {
    const float* values = minute_values(array.dtype());
    std::ranges::transform(array.bytes(), result.begin(), [&](std::byte code) {
      return convert<To>(values[std::to_integer<int>(code)]);
    });
    return result;
  }
  visit_dtype(array.dtype(), [&]<class From>() {
    std::ranges::transform(array.values<From>(), result.begin(), convert<To, From>);
  });
  return result;
}

}  // namespace

Array Array::borrow(DType dtype, const Shape& shape, const void* data,
                    std::shared_ptr<const void> owner) {
  Array array;
  array.dtype_ = dtype;
  array.shape_ = shape;
  array.size_ = element_count(shape);
  array.data_ = static_cast<std::byte*>(const_cast<void*>(data));
  array.owner_ = std::move(owner);
  return array;
}

Array Array::uninitialized(DType dtype, const Shape& shape) {
  Memory memory = allocate(element_count(shape) * size_of(dtype));
  const std::byte* data = memory.get();
  return borrow(dtype, shape, data, std::move(memory));
}

Array Array::zeros(DType dtype, const Shape& shape) {
  Array array = uninitialized(dtype, shape);
  std::ranges::fill(array.bytes(), std::byte{0});
  return array;
}

Array Array::copy_of(DType dtype, const Shape& shape, std::span<const std::byte> bytes) {
  const int64_t expected = element_count(shape) * size_of(dtype);
  require(std::ssize(bytes) == expected, "{} {} takes {} bytes, but {} were given", dtype, shape,
          expected, bytes.size());
  Array array = uninitialized(dtype, shape);
  std::ranges::copy(bytes, array.data());
  return array;
}

Array Array::scalar(DType dtype, double value) {
  if (dtype == DType::string && value == 0) return zeros(dtype, {});  // the empty string
  Array array = uninitialized(dtype, {});
  if (is_minute(dtype)) {
    *array.data() = std::byte{minute_code(dtype, value)};
  } else {
    visit_dtype(dtype, [&]<class T>() { array.values<T>()[0] = convert<T>(value); });
  }
  return array;
}

void refuse_arithmetic(DType dtype) {
  fail(ErrorCode::bad_input, "there is no arithmetic on {}", dtype);
}

std::vector<double> Array::to_doubles() const { return converted<double>(*this); }

std::vector<int64_t> Array::to_integers() const { return converted<int64_t>(*this); }

Array Array::reshaped(const Shape& shape) const {
  require(element_count(shape) == size_, "cannot reshape {} to {}", shape_, shape);
  return borrow(dtype_, shape, data_, owner_);
}

Array Array::clone() const {
  return dtype_ == DType::string ? of_strings(shape_, to_strings())
                                 : copy_of(dtype_, shape_, bytes());
}

void Array::expect_dtype(DType dtype) const {
  require(has_value(), "the array holds no value");
  require(dtype == dtype_, "the array holds {}, not {}", dtype_, dtype);
}

}  // namespace tercel
