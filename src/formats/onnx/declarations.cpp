#include "formats/onnx/declarations.h"

#include "core/fail.h"
#include "formats/onnx/element_types.h"
#include "formats/onnx/fields.h"

namespace tercel::onnx {
namespace {

std::vector<Dimension> read_dimensions(const Message& shape) {
  std::vector<Dimension> dimensions;
  for (const Message& axis : shape.messages(field::shape::dim)) {
    dimensions.push_back({.name = std::string(axis.text(field::dimension::param))});
    // Some exporters write -1 for an extent that is open.
    const int64_t extent = axis.integer(field::dimension::value);
    if (axis.has(field::dimension::value) && extent >= 0) dimensions.back().extent = extent;
  }
  return dimensions;
}

/// Takes the containers off a `TypeProto`, and notes them in `info`.
Message unwrap(Message type, ValueInfo& info) {
  using namespace field::type;
  if (type.has(optional)) {
    info.may_be_absent = true;
    type = type.message(optional).message(field::container_type::elem_type);
  }
  if (type.has(sequence)) {
    info.kind = ValueKind::sequence;
    type = type.message(sequence).message(field::container_type::elem_type);
  }
  if (type.has(map)) {
    info.kind = info.kind == ValueKind::sequence ? ValueKind::sequence_of_maps : ValueKind::map;
    info.key_dtype = dtype_from_code(type.message(map).integer(field::map_type::key_type));
    type = type.message(map).message(field::map_type::value_type);
  }
  if (type.has(optional) || type.has(sequence) || type.has(map)) {
    fail(ErrorCode::unsupported, "sequences, maps and optional values cannot nest in this way");
  }
  if (type.has(sparse_tensor)) fail(ErrorCode::unsupported, "sparse tensors are not supported");
  if (type.has(opaque)) fail(ErrorCode::unsupported, "opaque values are not supported");
  return type.message(tensor);
}

}  // namespace

ValueInfo read_declaration(const Message& value_info) {
  ValueInfo info{.name = std::string(value_info.text(field::value_info::name))};
  const Message tensor = unwrap(value_info.message(field::value_info::type), info);
  const int64_t code = tensor.integer(field::tensor_type::elem_type);
  info.declares_dtype = code != 0;
  if (info.declares_dtype) info.dtype = dtype_from_code(code);
  if (tensor.has(field::tensor_type::shape)) {
    info.shape = read_dimensions(tensor.message(field::tensor_type::shape));
  }
  return info;
}

ModelMetadata read_metadata(const Message& model) {
  const Message graph = model.message(field::model::graph);
  ModelMetadata metadata{.producer = std::string(model.text(field::model::producer_name)),
                         .name = std::string(graph.text(field::graph::name)),
                         .domain = std::string(model.text(field::model::domain)),
                         .description = std::string(model.text(field::model::doc_string)),
                         .graph_description = std::string(graph.text(field::graph::doc_string)),
                         .version = model.integer(field::model::model_version)};
  for (const Message& entry : model.messages(field::model::metadata_props)) {
    metadata.properties[std::string(entry.text(field::string_entry::key))] =
        entry.text(field::string_entry::value);
  }
  return metadata;
}

}  // namespace tercel::onnx
