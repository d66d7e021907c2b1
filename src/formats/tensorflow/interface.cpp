#include "formats/tensorflow/interface.h"

#include <algorithm>
#include <map>

#include "formats/context.h"
#include "formats/tensorflow/fields.h"
#include "formats/tensorflow/state.h"
#include "formats/tensorflow/tensors.h"

namespace tercel::tensorflow {
namespace {

constexpr std::string_view initializer_signature = "__saved_model_init_op";

using Entries = std::map<std::string_view, Message>;

Entries entries_of(const Message& message, Field map) {
  Entries entries;
  for (const Message& entry : message.messages(map))
    entries[entry.text(field::entry::key)] = entry.message(field::entry::value);
  return entries;
}

const Message& chosen_signature(const Entries& signatures, std::string_view name) {
  if (name.empty() && signatures.size() == 1) return signatures.begin()->second;
  const auto found = signatures.find(name.empty() ? "serving_default" : name);
  if (found != signatures.end()) return found->second;
  require(!signatures.empty(),
          "it has no signature; save it with one, or with Keras' `Model.export`");
  std::string list;
  for (const auto& [key, signature] : signatures)
    list += fmt::format("{}{:?}", list.empty() ? "" : ", ", key);
  require(!name.empty(), "it has no default signature; choose one of {}", list);
  fail(ErrorCode::bad_input, "it has no signature {:?}, only {}", name, list);
}

/// A file keeps no order, so they go by name, with "output_9" before "output_10".
std::vector<Terminal> terminals_of(const Message& signature, Field side, const Function& main) {
  std::vector<Terminal> terminals;
  for (const auto& entry : entries_of(signature, side)) {
    const Message& tensor = entry.second;
    reading(side == field::signature::inputs ? "input" : "output", entry.first, [&] {
      if (!tensor.has(field::tensor_info::name))
        fail(ErrorCode::unsupported, "it is sparse or ragged");
      terminals.push_back(
          {main.port_named(tensor.text(field::tensor_info::name)),
           {std::string(entry.first), dtype_from_code(tensor.integer(field::tensor_info::dtype))}});
      if (tensor.has(field::tensor_info::tensor_shape)) {
        terminals.back().info.shape =
            read_declared_shape(tensor.message(field::tensor_info::tensor_shape));
      }
    });
  }
  std::ranges::stable_sort(terminals, {}, [](const Terminal& terminal) {
    const std::string_view name = terminal.info.name;
    return std::pair(name.substr(0, name.find_last_not_of("0123456789") + 1), name.size());
  });
  return terminals;
}

ValueInfo placeholder_info(const Operation& placeholder, const Message& graph) {
  // Until this version of the format, a shape without axes meant any shape.
  constexpr int64_t first_with_scalars = 22;
  ValueInfo info{std::string(placeholder.name),
                 dtype_from_code(placeholder.attribute("dtype").integer(field::attribute::type))};
  const Message shape = placeholder.attribute("shape");
  if (shape.has(field::attribute::shape))
    info.shape = read_declared_shape(shape.message(field::attribute::shape));
  if (info.shape && info.shape->empty() &&
      graph.message(field::graph::versions).integer(field::graph::versions_producer) <
          first_with_scalars)
    info.shape.reset();
  return info;
}

/// As far as the operation's attributes tell.
std::optional<DType> type_of_result(const Operation& operation) {
  const std::string_view type = operation.type;
  for (const std::string_view key :
       {"out_type", "output_type", "DstT", "Tout", "dtype", "Tparams", "element_dtype"}) {
    if (const Message given = operation.attribute(key); given.has(field::attribute::type))
      return find_dtype(given.integer(field::attribute::type));
  }
  if (is_any_of(type, {"Equal", "NotEqual", "Less", "LessEqual", "Greater", "GreaterEqual", "IsNan",
                       "IsInf", "IsFinite", "ApproximateEqual"}))
    return DType::boolean;
  // Of these, "T" is the type of an operand alone.
  for (const std::string_view prefix : {"Arg",
                                        "AsString",
                                        "RaggedTensorToTensor",
                                        "StringSplit",
                                        "StringToNumber",
                                        "Bitcast",
                                        "Bucketize",
                                        "Combined",
                                        "CropAndResize",
                                        "Dequantize",
                                        "LowerBound",
                                        "Multinomial",
                                        "NonMax",
                                        "Random",
                                        "Rank",
                                        "Resize",
                                        "ScaleAndTranslate",
                                        "Shape",
                                        "Size",
                                        "UpperBound",
                                        "Where"}) {
    if (type.starts_with(prefix)) return {};
  }
  return find_dtype(operation.attribute("T").integer(field::attribute::type));
}

Terminal output_at(const Function& main, Port port, std::string name) {
  const Operation& operation = main.nodes[port.node];
  const bool is_like_first = port.index == 0 || output_names(operation.type).empty();
  const std::optional<DType> dtype = is_like_first ? type_of_result(operation) : std::nullopt;
  ValueInfo info{.name = std::move(name),
                 .dtype = dtype.value_or(DType::f32),
                 .declares_dtype = dtype.has_value()};
  const std::vector<Message> shapes = operation.attribute("_output_shapes")
                                          .message(field::attribute::list)
                                          .messages(field::attribute::shape);
  if (port.index < std::ssize(shapes)) info.shape = read_declared_shape(shapes[port.index]);
  return {port, std::move(info)};
}

int64_t output_count(const Operation& operation) {
  // The others are what training needs.
  if (operation.type.starts_with("FusedBatchNorm")) return 1;
  if (const size_t named = output_names(operation.type).size(); named > 0)
    return static_cast<int64_t>(named);
  for (const std::string_view key : {"Tout", "T"}) {
    const Message types = operation.attribute(key).message(field::attribute::list);
    if (types.has(field::attribute::type))
      return std::ssize(types.numbers<int64_t>(field::attribute::type));
  }
  for (const std::string_view key : {"num", "num_split", "num_partitions"}) {
    if (const int64_t count = operation.attribute(key).integer(field::attribute::i); count > 0)
      return count;
  }
  return 1;
}

std::vector<Terminal> loose_ends(const Function& main) {
  std::vector<Terminal> outputs;
  for (int node = 0; node < std::ssize(main.nodes); ++node) {
    const Operation& operation = main.nodes[node];
    if (operation.is_used || operation.inputs.empty() || operation.is_inside_piece ||
        is_any_of(operation.type, {"Assert", "PrintV2", "PlaceholderWithDefault"}))
      continue;
    for (int index = 0; index < output_count(operation); ++index) {
      if (std::ssize(outputs) == most_outputs)
        fail(ErrorCode::unsupported, "it has over {} outputs", most_outputs);
      outputs.push_back(output_at(
          main, {node, index},
          index == 0 ? std::string(operation.name) : fmt::format("{}:{}", operation.name, index)));
    }
  }
  return outputs;
}

}  // namespace

std::vector<int> Interface::nodes(const Function& main) const {
  std::vector<int> roots;
  roots.reserve(outputs.size());
  for (const Terminal& output : outputs) roots.push_back(output.port.node);
  return needed_by(main, std::move(roots));
}

Interface interface_of_signature(const Message& meta_graph, const Function& main,
                                 std::string_view name) {
  Entries signatures = entries_of(meta_graph, field::meta_graph::signature_def);
  Entries collections = entries_of(meta_graph, field::meta_graph::collection_def);
  Entries initializer = entries_of(signatures[initializer_signature], field::signature::outputs);
  signatures.erase(initializer_signature);
  const auto collected = [&](std::string_view key) {
    return collections[key]
        .message(field::collection::node_list)
        .text(field::collection::node_list_value);
  };

  const Message& signature = chosen_signature(signatures, name);
  Interface interface{terminals_of(signature, field::signature::inputs, main),
                      terminals_of(signature, field::signature::outputs, main)};
  for (const std::string_view node :
       {meta_graph.message(field::meta_graph::saver_def).text(field::saver::restore_op_name),
        collected("legacy_init_op"), collected("saved_model_main_op"),
        initializer[initializer_signature].text(field::tensor_info::name)}) {
    if (!node.empty()) interface.initializers.push_back(main.port_named(node).node);
  }
  return interface;
}

Interface interface_of_graph(const Message& graph, const Function& main, std::string_view outputs) {
  Interface interface{.outputs = outputs.empty() ? loose_ends(main) : std::vector<Terminal>()};
  while (!outputs.empty()) {
    const std::string_view name = outputs.substr(0, outputs.find(','));
    outputs.remove_prefix(std::min(name.size() + 1, outputs.size()));
    require(main.positions.contains(name.substr(0, name.find(':'))),
            "a GraphDef takes the names of its outputs for a signature, and it has no node {:?}",
            name);
    interface.outputs.push_back(output_at(main, main.port_named(name), std::string(name)));
  }
  for (const int node : interface.nodes(main)) {
    const Operation& operation = main.nodes[node];
    const bool has_default = operation.type == "PlaceholderWithDefault" &&
                             main.nodes[operation.input(0).node].type == "Const";
    if (has_default || is_any_of(operation.type, {"Placeholder", "PlaceholderV2"})) {
      interface.inputs.push_back({{node}, reading("input", operation.name, [&] {
                                    return placeholder_info(operation, graph);
                                  })});
    }
  }
  // Freezing keeps this node if it is asked to, for the graph's tables.
  if (const auto tables = main.positions.find("init_all_tables"); tables != main.positions.end())
    interface.initializers.push_back(tables->second);
  return interface;
}

}  // namespace tercel::tensorflow
