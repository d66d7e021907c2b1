#include "formats/onnx/tensors.h"

#include <bit>
#include <charconv>
#include <cstring>

#include "core/fail.h"
#include "formats/onnx/element_types.h"
#include "formats/onnx/fields.h"

namespace tercel::onnx {
namespace {

static_assert(std::endian::native == std::endian::little, "elements are used as ONNX stores them");

int64_t parse_byte_count(std::string_view key, std::string_view text) {
  int64_t count = -1;
  const char* end = std::to_address(text.end());
  if (std::from_chars(std::to_address(text.begin()), end, count).ptr != end || count < 0) {
    fail(ErrorCode::invalid_model, "its {} is {:?}, which is not a number of bytes", key, text);
  }
  return count;
}

Tensor read_external(const Message& tensor, DType dtype, const Shape& shape, Source& source) {
  std::string_view location;
  int64_t offset = 0;
  for (const Message& entry : tensor.messages(field::tensor::external_data)) {
    const std::string_view key = entry.text(field::string_entry::key);
    const std::string_view value = entry.text(field::string_entry::value);
    if (key == "location") location = value;
    if (key == "offset") offset = parse_byte_count(key, value);
    if (key == "length") {
      // Writers give 0 for a length that they leave to the shape.
      if (const int64_t length = parse_byte_count(key, value); length != 0) {
        expect_byte_count(dtype, shape, length);
      }
    }
  }
  return source.external_weight(dtype, shape, location, offset);
}

template <class T>
std::vector<T> read_elements(const Message& tensor, Field data, const Shape& shape) {
  std::vector<T> elements = tensor.numbers<T>(data);
  if (std::ssize(elements) != element_count(shape)) {
    fail(ErrorCode::invalid_model, "shape {} takes {} elements, but it has {}", shape,
         element_count(shape), elements.size());
  }
  return elements;
}

template <class T>
Tensor read_floats(const Message& tensor, Field data, const Shape& shape, const Source& source) {
  if (const auto bytes = tensor.packed(data)) return source.weight(dtype_of<T>(), shape, *bytes);
  return constant(Array::of(shape, read_elements<T>(tensor, data, shape)));
}

/// Integers, booleans, and the bits of 16-bit floats.
Tensor read_varints(const Message& tensor, Field data, DType dtype, const Shape& shape) {
  const std::vector<int64_t> numbers = read_elements<int64_t>(tensor, data, shape);
  const Array array = Array::uninitialized(dtype, shape);
  const int64_t width = size_of(dtype);
  for (int64_t i = 0; i < array.size(); ++i) {
    const int64_t bits = dtype == DType::boolean && numbers[i] != 0 ? 1 : numbers[i];
    std::memcpy(array.data() + i * width, &bits, width);
  }
  return constant(array);
}

}  // namespace

Tensor read_tensor(const Message& tensor, Source& source) {
  using namespace field::tensor;
  const DType dtype = dtype_from_code(tensor.integer(data_type));
  const Shape shape(tensor.numbers<int64_t>(dims));
  if (tensor.has(segment)) fail(ErrorCode::unsupported, "tensors in segments are not supported");
  if (tensor.integer(data_location) != 0) return read_external(tensor, dtype, shape, source);
  if (tensor.has(raw_data)) return source.weight(dtype, shape, tensor.text(raw_data));
  switch (dtype) {
    case DType::f32: return read_floats<float>(tensor, float_data, shape, source);
    case DType::f64: return read_floats<double>(tensor, double_data, shape, source);
    case DType::i64: return read_varints(tensor, int64_data, dtype, shape);
    case DType::u32:
    case DType::u64: return read_varints(tensor, uint64_data, dtype, shape);
    default: return read_varints(tensor, int32_data, dtype, shape);
  }
}

}  // namespace tercel::onnx
