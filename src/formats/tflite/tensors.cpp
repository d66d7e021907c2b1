#include "formats/tflite/tensors.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/fail.h"
#include "core/minute.h"
#include "core/shapes.h"
#include "formats/arguments.h"
#include "formats/tflite/fields.h"
#include "formats/tflite/sparsity.h"
#include "ops/casts.h"

namespace tercel::tflite {
namespace {

constexpr int complex64 = 8;

Shape shape_of(const Table& tensor) { return Shape(tensor.list<int32_t>(field::tensor::shape)); }

/// Repeated numbers become one, which is what kernels and rules look for.
template <class T>
Tensor parameter_along(const std::vector<T>& values, const Shape& shape, int64_t axis) {
  if (std::ranges::count(values, values[0]) == std::ssize(values)) {
    return constant(Array::of<T>({}, {values[0]}));
  }
  // Old converters give a bias the axis of its weights.
  const int along = shape.size() == 1 ? 0 : resolve_axis(axis, shape.size());
  require(shape[along] == std::ssize(values), "{} quantization parameters do not fit axis {} of {}",
          values.size(), along, shape);
  Shape aligned = Shape::filled(shape.size(), 1);
  aligned[along] = shape[along];
  return constant(Array::of(aligned, values));
}

}  // namespace

bool is_complex(const Table& tensor) {
  return tensor.number<uint8_t>(field::tensor::type) == complex64;
}

DType element_type(const Table& tensor) {
  // In the order of their codes.
  static constexpr auto names = std::to_array<std::string_view>(
      {"float32",  "float16",  "int32",     "uint8",         "int64",      "string",
       "bool",     "int16",    "complex64", "int8",          "float64",    "complex128",
       "uint64",   "resource", "variant",   "uint32",        "uint16",     "int4",
       "bfloat16", "int2",     "uint4",     "float8_e4m3fn", "float8_e5m2"});
  const auto code = tensor.number<uint8_t>(field::tensor::type);
  if (code >= names.size()) fail(ErrorCode::unsupported, "its element type {} is unknown", code);
  if (const std::optional<DType> dtype = dtype_named(names.at(code))) return *dtype;
  fail(ErrorCode::unsupported, "Tercel lacks its element type, {}", names.at(code));
}

ValueInfo declaration_of(const Table& tensor, std::string name) {
  ValueInfo info{.name = std::move(name), .dtype = element_type(tensor)};
  Shape shape(tensor.list<int32_t>(field::tensor::shape_signature));
  if (shape.empty()) shape = shape_of(tensor);
  if (shape.empty() && !tensor.flag(field::tensor::has_rank)) return info;
  info.shape.emplace();
  for (const int64_t extent : shape) {
    info.shape->push_back(extent < 0 ? Dimension() : Dimension{extent});
  }
  return info;
}

ops::Quantization quantization_of(const Table& tensor) {
  const Table parameters = tensor.table(field::tensor::quantization);
  if (parameters.flag(field::quantization::details_type)) {
    fail(ErrorCode::unsupported, "Tercel lacks blockwise and custom quantization in TFLite models");
  }
  const Floats scales = parameters.list<float, float>(field::quantization::scales);
  if (scales.empty() || scales == Floats{0} || is_float(element_type(tensor))) return {};
  require(std::ranges::all_of(scales, [](float s) { return s >= 0 && std::isfinite(s); }),
          "a scale is negative or not finite");
  Integers zero_points = parameters.list<int64_t>(field::quantization::zero_points);
  if (zero_points.empty()) zero_points = {0};

  const Shape shape = shape_of(tensor);
  const auto axis = parameters.number<int32_t>(field::quantization::axis);
  return {parameter_along(scales, shape, axis),
          cast(parameter_along(zero_points, shape, axis), element_type(tensor))};
}

Buffers::Buffers(const Table& model, const Source& source)
    : source_(source), buffers_(model.tables(field::model::buffers)) {}

std::string_view Buffers::bytes_of(const Table& buffer) const {
  const auto offset = buffer.number<uint64_t>(field::buffer::offset);
  if (offset <= 1) return buffer.data(field::buffer::data);
  const auto size = buffer.number<uint64_t>(field::buffer::size);
  const std::string_view file = source_.bytes();
  if (offset > file.size() || size > file.size() - offset) fail_as_truncated(source_);
  return file.substr(offset, size);
}

Tensor Buffers::elements_of(const Table& tensor) {
  if (tensor.number<uint32_t>(field::tensor::external_buffer) != 0) {
    fail(ErrorCode::unsupported, "Tercel lacks external buffers in TFLite models");
  }
  const Shape shape = shape_of(tensor);
  const DType dtype = element_type(tensor);
  if (element_count(shape) == 0) return constant(Array::zeros(dtype, shape));
  const std::string_view bytes =
      bytes_of(entry(buffers_, tensor.number<uint32_t>(field::tensor::buffer), "buffer"));
  const Table sparsity = tensor.table(field::tensor::sparsity);
  if (bytes.empty() && !sparsity) return {};
  if (dtype == DType::string) {
    fail(ErrorCode::unsupported, "Tercel lacks constant strings in TFLite models");
  }

  const bool is_packed = is_minute_integer(dtype);
  const DType stored = is_packed ? DType::u8 : dtype;
  if (!is_packed && !sparsity) expect_byte_count(dtype, shape, std::ssize(bytes));
  Tensor& weight = weights_[{bytes.data(), bytes.size(), stored}];
  if (!weight) {
    bytes_taken_ += bytes.size();
    require(bytes_taken_ <= 4 * source_.bytes().size(), "the buffers overlap");
    const Shape list{std::ssize(bytes) / size_of(stored)};
    weight = source_.weight(stored, is_packed || sparsity ? list : shape, bytes);
  }
  if (sparsity) {
    require(!is_packed, "a sparse tensor cannot hold {}", dtype);
    return densified(weight, sparsity, shape);
  }
  return is_packed ? ops::unpacked(weight, dtype, shape) : reshape(weight, shape);
}

}  // namespace tercel::tflite
