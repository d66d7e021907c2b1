#include "formats/tensorflow/tensors.h"

#include <array>
#include <cstring>

#include "core/fail.h"
#include "formats/tensorflow/fields.h"
#include "ops/axes.h"

namespace tercel::tensorflow {
namespace {

/// The code of a reference to a variable is this much more than that of its type.
constexpr int64_t reference_offset = 100;

struct Type {
  std::string_view name;
  std::optional<DType> dtype;
};

// By code. A quantized type is its integers: their scale is an operand of its own.
constexpr auto types = std::to_array<Type>({
    {"invalid"},
    {"float", DType::f32},
    {"double", DType::f64},
    {"int32", DType::i32},
    {"uint8", DType::u8},
    {"int16", DType::i16},
    {"int8", DType::i8},
    {"string", DType::string},
    {"complex64"},
    {"int64", DType::i64},
    {"bool", DType::boolean},
    {"qint8", DType::i8},
    {"quint8", DType::u8},
    {"qint32", DType::i32},
    {"bfloat16", DType::bf16},
    {"qint16", DType::i16},
    {"quint16", DType::u16},
    {"uint16", DType::u16},
    {"complex128"},
    {"half", DType::f16},
    {"resource"},
    {"variant"},
    {"uint32", DType::u32},
    {"uint64", DType::u64},
});

const Type* find_type(int64_t code) {
  if (code > reference_offset) code -= reference_offset;
  return code >= 0 && code < std::ssize(types) ? &types[code] : nullptr;
}

template <class T>
Array as_list(const std::vector<T>& values) {
  return Array::of({std::ssize(values)}, values);
}

/// Integers, booleans, and the bits of narrow floats.
Array read_varints(const Message& tensor, Field data, DType dtype) {
  const std::vector<int64_t> numbers = tensor.numbers<int64_t>(data);
  const Array array = Array::uninitialized(dtype, {std::ssize(numbers)});
  const int64_t width = size_of(dtype);
  for (int64_t i = 0; i < array.size(); ++i) {
    const int64_t bits = dtype == DType::boolean && numbers[i] != 0 ? 1 : numbers[i];
    std::memcpy(array.data() + i * width, &bits, width);
  }
  return array;
}

Array read_listed(const Message& tensor, DType dtype) {
  using namespace field::tensor;
  switch (dtype) {
    case DType::f32: return as_list(tensor.numbers<float>(float_val));
    case DType::f64: return as_list(tensor.numbers<double>(double_val));
    case DType::f16:
    case DType::bf16: return read_varints(tensor, half_val, dtype);
    case DType::i64: return read_varints(tensor, int64_val, dtype);
    case DType::u32: return read_varints(tensor, uint32_val, dtype);
    case DType::u64: return read_varints(tensor, uint64_val, dtype);
    case DType::boolean: return read_varints(tensor, bool_val, dtype);
    case DType::string: {
      const std::vector<std::string_view> texts = tensor.texts(string_val);
      return Array::of_strings({std::ssize(texts)}, {texts.begin(), texts.end()});
    }
    default: return read_varints(tensor, int_val, dtype);
  }
}

}  // namespace

std::optional<DType> find_dtype(int64_t code) {
  const Type* type = find_type(code);
  return type != nullptr ? type->dtype : std::nullopt;
}

DType dtype_from_code(int64_t code) {
  const Type* type = find_type(code);
  if (type == nullptr) fail(ErrorCode::unsupported, "Tercel lacks the element type {}", code);
  if (!type->dtype) fail(ErrorCode::unsupported, "Tercel has no tensors of type {}", type->name);
  return *type->dtype;
}

std::optional<DType> complex_part(int64_t code) {
  const Type* type = find_type(code);
  if (type == nullptr || !type->name.starts_with("complex")) return {};
  return type->name == "complex64" ? DType::f32 : DType::f64;
}

std::vector<int64_t> read_extents(const Message& shape) {
  std::vector<int64_t> extents;
  for (const Message& axis : shape.messages(field::shape::dim))
    extents.push_back(axis.integer(field::shape::dim_size));
  return extents;
}

std::optional<std::vector<Dimension>> read_declared_shape(const Message& shape) {
  if (shape.integer(field::shape::unknown_rank) != 0) return {};
  std::vector<Dimension> axes;
  for (const int64_t extent : Shape(read_extents(shape)))
    axes.push_back(extent < 0 ? Dimension() : Dimension{extent});
  return axes;
}

Tensor read_tensor(const Message& tensor, const Source& source) {
  const DType dtype = dtype_from_code(tensor.integer(field::tensor::dtype));
  const Shape shape(read_extents(tensor.message(field::tensor::tensor_shape)));
  if (const std::string_view bytes = tensor.text(field::tensor::tensor_content); !bytes.empty()) {
    if (dtype == DType::string) fail(ErrorCode::unsupported, "its strings are packed in one piece");
    return source.weight(dtype, shape, bytes);
  }
  const Array listed = read_listed(tensor, dtype);
  const int64_t left = element_count(shape) - listed.size();
  if (left == 0) return constant(listed.reshaped(shape));
  if (left < 0)
    fail(ErrorCode::invalid_model, "shape {} cannot hold {} elements", shape, listed.size());
  // The last element goes on to the end.
  if (listed.size() == 0) return broadcast_to(ops::zero_of(dtype), shape);
  if (listed.size() == 1) return broadcast_to(constant(listed.reshaped({})), shape);
  const Tensor first = constant(listed);
  return reshape(pad(first, {0}, {left}, ops::select(first, 0, listed.size() - 1)), shape);
}

}  // namespace tercel::tensorflow
