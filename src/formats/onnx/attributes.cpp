#include "formats/onnx/attributes.h"

#include <array>

#include "core/fail.h"
#include "core/shapes.h"
#include "formats/onnx/fields.h"
#include "formats/onnx/tensors.h"
#include "tercel/functions.h"

namespace tercel::onnx {
namespace {

struct AttributeType {
  std::string_view name;
  Field field = 0;  // none, if Tercel lacks the type
};

// By `AttributeProto.AttributeType`.
constexpr auto types =
    std::to_array<AttributeType>({{"UNDEFINED"},
                                  {"FLOAT", field::attribute::f},
                                  {"INT", field::attribute::i},
                                  {"STRING", field::attribute::s},
                                  {"TENSOR", field::attribute::t},
                                  {"GRAPH"},
                                  {"FLOATS", field::attribute::floats},
                                  {"INTS", field::attribute::ints},
                                  {"STRINGS", field::attribute::strings},
                                  {"TENSORS"},
                                  {"GRAPHS"},
                                  {"SPARSE_TENSOR", field::attribute::sparse_tensor},
                                  {"SPARSE_TENSORS"},
                                  {"TYPE_PROTO", field::attribute::tp},
                                  {"TYPE_PROTOS"}});

const AttributeType& type_of(const Message& attribute) {
  const int64_t code = attribute.integer(field::attribute::type);
  if (code > 0 && code < std::ssize(types)) return types.at(code);
  // The first IR version had no type field.
  for (const AttributeType& type : types) {
    if (code == 0 && type.field != 0 && attribute.has(type.field)) return type;
  }
  fail(ErrorCode::invalid_model, "{} is not the code of an attribute type", code);
}

/// Turns `value_ints` and its like into `value`. A weight is known by its identity, so it has to be
/// made once for the model and not once for each trace.
void spell_as_tensor(std::pair<std::string, Attribute>& attribute) {
  if (attribute.first == "sparse_value") attribute.first = "value";
  if (!attribute.first.starts_with("value_")) return;
  const Array array = std::visit(
      []<class T>(const T& value) -> Array {
        if constexpr (std::is_arithmetic_v<T>) {
          return Array::of<T>({}, {value});
        } else if constexpr (std::same_as<T, Integers> || std::same_as<T, Floats>) {
          return Array::of({std::ssize(value)}, value);
        } else if constexpr (std::same_as<T, std::string>) {
          return Array::of_strings({}, {value});
        } else if constexpr (std::same_as<T, Strings>) {
          return Array::of_strings({std::ssize(value)}, value);
        } else {
          return {};
        }
      },
      attribute.second);
  if (array.has_value()) attribute = {"value", constant(array)};
}

}  // namespace

std::optional<Attribute> read_attribute(const Message& attribute, Source& source) {
  const AttributeType& type = type_of(attribute);
  switch (type.field) {
    case field::attribute::f: return attribute.real(type.field);
    case field::attribute::i: return attribute.integer(type.field);
    case field::attribute::s: return std::string(attribute.text(type.field));
    case field::attribute::t: return read_tensor(attribute.message(type.field), source);
    case field::attribute::floats: return attribute.numbers<float>(type.field);
    case field::attribute::ints: return attribute.numbers<int64_t>(type.field);
    case field::attribute::strings: {
      const std::vector<std::string_view> texts = attribute.texts(type.field);
      return Strings(texts.begin(), texts.end());
    }
    case field::attribute::sparse_tensor:
      return read_sparse_tensor(attribute.message(type.field), source);
    case field::attribute::tp: return std::nullopt;
    default: fail(ErrorCode::unsupported, "attributes of type {} are not supported", type.name);
  }
}

void finish_attributes(Step& step) {
  if (step.operation != "Constant") return;
  if (step.attributes.size() != 1)
    fail(ErrorCode::invalid_model, "it has {} values", step.attributes.size());
  spell_as_tensor(step.attributes[0]);
}

Tensor read_sparse_tensor(const Message& sparse, Source& source) {
  const Shape shape(sparse.numbers<int64_t>(field::sparse_tensor::dims));
  const Tensor values = read_tensor(sparse.message(field::sparse_tensor::values), source);
  Tensor indices = read_tensor(sparse.message(field::sparse_tensor::indices), source);
  if (indices.rank() == 2) {
    require(indices.extent(1) == shape.size(), "indices of shape {} do not suit the shape {}",
            indices.shape(), shape);
    const Strides strides = row_major_strides(shape);
    indices = sum(
        indices * constant(Array::of<int64_t>({shape.size()}, {strides.begin(), strides.end()})),
        {1});
  }
  const Tensor zeros =
      broadcast_to(constant(Array::zeros(values.dtype(), {})), {element_count(shape)});
  return reshape(scatter(zeros, indices, values), shape);
}

}  // namespace tercel::onnx
