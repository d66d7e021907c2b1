#include "c_api/tensors.h"

#include <cstring>

#include "c_api/status.h"

namespace tercel::c_api {
namespace {

constexpr bool is_same(DType dtype, tercel_dtype number) {
  return static_cast<tercel_dtype>(dtype) == number;
}
// The two lists run in step, and the numbers are part of the binary interface.
static_assert(is_same(DType::f32, TERCEL_F32) && is_same(DType::i8, TERCEL_I8) &&
              is_same(DType::boolean, TERCEL_BOOL) && is_same(DType::u2, TERCEL_U2) &&
              is_same(DType::string, TERCEL_STRING));

bool is_dtype(tercel_dtype dtype) { return dtype >= TERCEL_F32 && dtype <= TERCEL_STRING; }

}  // namespace

GivenTensor::GivenTensor(const tercel_tensor* tensor) {
  const tercel_tensor& x = given(tensor, "tensor");
  require(is_dtype(x.dtype), "there is no element type {}", x.dtype);
  require(x.rank >= 0, "a tensor cannot have {} axes", x.rank);
  dtype = static_cast<DType>(x.dtype);
  shape = Shape(given_list(x.shape, x.rank, "tensor->shape"));
  const size_t size = element_count(shape) * tercel_dtype_size(x.dtype);
  require(x.size == size, "{} {} takes {} bytes, but {} were given", dtype, shape, size, x.size);
  bytes = given_bytes(x.data, size, "tensor->data");
}

Array GivenTensor::borrow() const {
  require(dtype != DType::string, "strings cannot be bound, only set and got");
  require(reinterpret_cast<uintptr_t>(bytes.data()) % size_of(dtype) == 0,
          "bound memory for {} must be aligned to {} bytes", dtype, size_of(dtype));
  return Array::borrow(dtype, shape, bytes.data());
}

Array GivenTensor::copy_strings() const {
  std::vector<std::string> strings(bytes.size() / sizeof(tercel_bytes));
  for (size_t i = 0; i < strings.size(); ++i) {
    tercel_bytes element;
    std::memcpy(&element, &bytes[i * sizeof element], sizeof element);
    const auto text = given_list(static_cast<const char*>(element.data), element.size, "data");
    strings[i].assign(text.begin(), text.end());
  }
  return Array::of_strings(shape, std::move(strings));
}

tercel_tensor view_of(const Array& array, std::vector<tercel_bytes>& strings) {
  std::span<const std::byte> bytes = array.bytes();
  if (array.dtype() == DType::string) {
    strings.clear();
    for (const Text& text : array.values<const Text>()) {
      const std::string_view view = text.view();
      strings.push_back({view.empty() ? "" : view.data(), view.size()});
    }
    bytes = std::as_bytes(std::span(strings));
  }
  return {static_cast<tercel_dtype>(array.dtype()), array.rank(), array.shape().data(),
          bytes.data(), bytes.size()};
}

}  // namespace tercel::c_api

const char* tercel_dtype_name(tercel_dtype dtype) {
  if (!tercel::c_api::is_dtype(dtype)) return "unknown";
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the names are literals
  return name_of(static_cast<tercel::DType>(dtype)).data();
}

size_t tercel_dtype_size(tercel_dtype dtype) {
  if (!tercel::c_api::is_dtype(dtype)) return 0;
  return dtype == TERCEL_STRING ? sizeof(tercel_bytes) : size_of(static_cast<tercel::DType>(dtype));
}
