#include "formats/onnx/attributes.h"

#include <algorithm>
#include <array>

#include "formats/context.h"
#include "formats/onnx/fields.h"
#include "formats/onnx/tensors.h"

namespace tercel::onnx {
namespace {

struct AttributeType {
  std::string_view name;
  Field field = 0;  // none, if Tercel lacks the type
};

// By `AttributeProto.AttributeType`.
constexpr auto types = std::to_array<AttributeType>({{"UNDEFINED"},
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
                                                     {"SPARSE_TENSOR"},
                                                     {"SPARSE_TENSORS"},
                                                     {"TYPE_PROTO"},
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

Attribute read_value(const Message& attribute, Source& source) {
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
    default: fail(ErrorCode::unsupported, "attributes of type {} are not supported", type.name);
  }
}

/// Turns `value_ints` and its like into `value`. A weight is known by its identity, so it has to be
/// made once for the model and not once for each trace.
void spell_as_tensor(std::pair<std::string, Attribute>& attribute) {
  const Array array = std::visit(
      []<class T>(const T& value) -> Array {
        if constexpr (std::is_arithmetic_v<T>) {
          return Array::of<T>({}, {value});
        } else if constexpr (std::same_as<T, Integers> || std::same_as<T, Floats>) {
          return Array::of({std::ssize(value)}, value);
        } else {
          return {};
        }
      },
      attribute.second);
  if (array.has_value()) attribute = {"value", constant(array)};
}

}  // namespace

void read_attributes(const Message& node, Source& source, Step& step) {
  for (const Message& attribute : node.messages(field::node::attribute)) {
    const std::string_view name = attribute.text(field::attribute::name);
    step.attributes.emplace_back(
        name, reading("attribute", name, [&] { return read_value(attribute, source); }));
    if (step.operation == "Constant" && name.starts_with("value_")) {
      spell_as_tensor(step.attributes.back());
    }
  }
  constexpr auto name_of = &std::pair<std::string, Attribute>::first;
  std::ranges::sort(step.attributes, {}, name_of);
  const auto repeated = std::ranges::adjacent_find(step.attributes, {}, name_of);
  if (repeated != step.attributes.end()) {
    fail(ErrorCode::invalid_model, "it has the attribute {:?} twice", repeated->first);
  }
}

}  // namespace tercel::onnx
