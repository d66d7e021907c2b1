#include "formats/onnx/tensors.h"

#include <bit>
#include <charconv>
#include <cstring>

#include "core/fail.h"
#include "core/minute.h"
#include "core/shapes.h"
#include "formats/onnx/element_types.h"
#include "formats/onnx/fields.h"
#include "ops/casts.h"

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

void expect_element_count(const Shape& shape, int64_t count) {
  if (count != element_count(shape)) {
    fail(ErrorCode::invalid_model, "shape {} takes {} elements, but it has {}", shape,
         element_count(shape), count);
  }
}

template <class T>
std::vector<T> read_elements(const Message& tensor, Field data, const Shape& shape) {
  std::vector<T> elements = tensor.numbers<T>(data);
  expect_element_count(shape, std::ssize(elements));
  return elements;
}

template <class T>
Tensor read_floats(const Message& tensor, Field data, const Shape& shape, const Source& source) {
  if (const auto bytes = tensor.packed(data)) return source.weight(dtype_of<T>(), shape, *bytes);
  return constant(Array::of(shape, read_elements<T>(tensor, data, shape)));
}

/// Integers, booleans, and the bits of narrow floats.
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

Tensor read_numbers(const Message& tensor, DType dtype, const Shape& shape, Source& source) {
  using namespace field::tensor;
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

Tensor read_strings(const Message& tensor, const Shape& shape) {
  using namespace field::tensor;
  if (tensor.integer(data_location) != 0 || !tensor.text(raw_data).empty()) {
    fail(ErrorCode::invalid_model, "strings cannot be raw or external data");
  }
  const std::vector<std::string_view> texts = tensor.texts(string_data);
  expect_element_count(shape, std::ssize(texts));
  return constant(Array::of_strings(shape, {texts.begin(), texts.end()}));
}

}  // namespace

Tensor read_tensor(const Message& tensor, Source& source) {
  using namespace field::tensor;
  const DType dtype = dtype_from_code(tensor.integer(data_type));
  const Shape shape(tensor.numbers<int64_t>(dims));
  if (tensor.has(segment)) fail(ErrorCode::unsupported, "tensors in segments are not supported");
  if (dtype == DType::string) return read_strings(tensor, shape);
  if (bits_of(dtype) >= 8) return read_numbers(tensor, dtype, shape, source);
  const Shape bytes{ceil_div(element_count(shape), 8 / bits_of(dtype))};
  return ops::unpacked(read_numbers(tensor, DType::u8, bytes, source), dtype, shape);
}

}  // namespace tercel::onnx
