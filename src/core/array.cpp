#include "tercel/array.h"

#include <algorithm>
#include <cstring>

#include "core/device_memory.h"
#include "core/elements.h"
#include "core/fail.h"
#include "core/memory.h"
#include "core/memory_budget.h"
#include "core/minute.h"

namespace tercel {
namespace {

template <class To>
std::vector<To> converted(const Array& array) {
  const Charge charge(array.size() * int64_t{sizeof(To)});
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

Array Array::in_memory_of(DType dtype, const Shape& shape,
                          std::shared_ptr<const DeviceMemory> memory) {
  Array array = borrow(dtype, shape, nullptr);
  array.device_memory_ = memory.get();
  array.owner_ = std::move(memory);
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

std::vector<double> Array::to_doubles() const { return converted<double>(on_host()); }

std::vector<int64_t> Array::to_integers() const { return converted<int64_t>(on_host()); }

Array Array::reshaped(const Shape& shape) const {
  require(element_count(shape) == size_, "cannot reshape {} to {}", shape_, shape);
  Array array = *this;
  array.shape_ = shape;
  return array;
}

std::string_view Array::device() const {
  return device_memory_ != nullptr ? device_memory_->device() : "cpu";
}

Array Array::on_host() const { return device_memory_ != nullptr ? clone() : *this; }

Array Array::clone() const {
  if (dtype_ == DType::string) return of_strings(shape_, to_strings());
  Array copy = uninitialized(dtype_, shape_);
  copy.assign(*this);
  return copy;
}

void Array::assign(const Array& source) const {
  require(source.dtype_ == dtype_ && source.shape_ == shape_, "cannot assign {} {} to {} {}",
          source.dtype_, source.shape_, dtype_, shape_);
  if (size_ <= 0) return;
  if (device_memory_ != nullptr) {
    device_memory_->write(source.on_host().bytes());
  } else if (source.device_memory_ != nullptr) {
    source.device_memory_->read(bytes());
  } else {
    std::memmove(data_, source.data_, byte_size());
  }
}

void Array::refuse_host_access() const {
  fail(ErrorCode::bad_input, "the array is on {}, and on_host() gives its elements", device());
}

void Array::expect_dtype(DType dtype) const {
  require(has_value(), "the array holds no value");
  require(dtype == dtype_, "the array holds {}, not {}", dtype_, dtype);
}

}  // namespace tercel
