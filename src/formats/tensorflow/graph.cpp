#include "formats/tensorflow/graph.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "formats/context.h"
#include "formats/tensorflow/fields.h"
#include "formats/tensorflow/frames.h"
#include "formats/tensorflow/idioms.h"

namespace tercel::tensorflow {
namespace {

struct Outputs {
  std::string_view prefix;
  std::array<std::string_view, 6> names;
};

// Functions refer to outputs by name, and a file need not say in which order those come.
constexpr auto named_outputs = std::to_array<Outputs>({

    {"CombinedNonMaxSuppression",
     {"nmsed_boxes", "nmsed_scores", "nmsed_classes", "valid_detections"}},
    {"FusedBatchNorm",
     {"y", "batch_mean", "batch_variance", "reserve_space_1", "reserve_space_2",
      "reserve_space_3"}},
    {"ListDiff", {"out", "idx"}},
    {"NonMaxSuppressionV4", {"selected_indices", "valid_outputs"}},
    {"NonMaxSuppressionV5", {"selected_indices", "selected_scores", "valid_outputs"}},
    {"StringSplitV2", {"indices", "values", "shape"}},
    {"Switch", {"output_false", "output_true"}},
    {"TensorArrayV3", {"handle", "flow"}},
    {"TensorListConcatV2", {"tensor", "lengths"}},
    {"TensorListPopBack", {"output_handle", "tensor"}},
    {"TopK", {"values", "indices"}},
    {"UniqueWithCounts", {"y", "idx", "count"}},
    {"Unique", {"y", "idx"}},
});

/// What comes before the last colon, and the number after it.
std::pair<std::string_view, int> without_index(std::string_view name) {
  const size_t colon = name.rfind(':');
  if (colon == std::string_view::npos) return {name, 0};
  int index = -1;
  const char* end = std::to_address(name.end());
  if (std::from_chars(&name[colon] + 1, end, index).ptr != end || index < 0 ||
      index >= most_outputs)
    fail(ErrorCode::invalid_model, "{:?} is not the name of a tensor", name);
  return {name.substr(0, colon), index};
}

int position_of(const Function& function, std::string_view name) {
  const auto found = function.positions.find(name);
  if (found == function.positions.end())
    fail(ErrorCode::invalid_model, "there is no node {:?}", name);
  return found->second;
}

void add_node(Function& function, Operation operation) {
  if (!function.positions.try_emplace(operation.name, function.nodes.size()).second)
    fail(ErrorCode::invalid_model, "two nodes have the name {:?}", operation.name);
  function.nodes.push_back(std::move(operation));
}

std::string_view function_in(const Operation& operation, std::string_view attribute) {
  return operation.attribute(attribute)
      .message(field::attribute::func)
      .text(field::attribute::func_name);
}

}  // namespace

bool is_any_of(std::string_view type, std::initializer_list<std::string_view> types) {
  return std::ranges::find(types, type) != types.end();
}

bool is_identity(std::string_view type) {
  return is_any_of(type,
                   {"Identity", "ReadVariableOp", "StopGradient", "PreventGradient", "Snapshot",
                    "PlaceholderWithDefault", "RefIdentity", "DeepCopy", "GuaranteeConst", "Print",
                    "DebugIdentityV2", "OptionalFromValue", "OptionalGetValue", "NextIteration"});
}

std::vector<std::string_view> output_names(std::string_view type) {
  for (const auto& [prefix, names] : named_outputs) {
    if (type.starts_with(prefix)) return {names.begin(), std::ranges::find(names, "")};
  }
  return {};
}

Message Operation::attribute(std::string_view key) const {
  const auto found =
      std::ranges::find(attributes, key, &std::pair<std::string_view, Message>::first);
  return found != attributes.end() ? found->second : Message();
}

Port Operation::input(size_t position) const {
  if (position >= inputs.size())
    fail(ErrorCode::invalid_model, "node {:?} ({}) lacks its input {}", name, type, position);
  return inputs[position];
}

Port Function::port_named(std::string_view name) const {
  const auto [node, index] = without_index(name);
  return {position_of(*this, node), index};
}

Library::Library(const Message& graph, const Source& source) : source_(source) {
  for (const Message& function :
       graph.message(field::graph::library).messages(field::graph::library_function)) {
    Definition definition{function, function.message(field::function::signature)};
    for (int i = 0; const Message& result : definition.signature.messages(field::op::output_arg))
      definition.results.emplace(result.text(field::op::arg_name), i++);
    const std::string_view name = definition.signature.text(field::op::name);
    definitions_.emplace(name, std::move(definition));
  }
  read_nodes(main_, graph.messages(field::graph::node));
}

const Library::Definition* Library::find(std::string_view name) const {
  const auto found = definitions_.find(name);
  return found != definitions_.end() ? &found->second : nullptr;
}

const Function& Library::function(std::string_view name) {
  if (const auto known = functions_.find(name); known != functions_.end()) return known->second;
  const Definition* definition = find(name);
  if (definition == nullptr) fail(ErrorCode::invalid_model, "there is no function {:?}", name);
  Function& function = functions_[name];
  function.whole.function = &function;
  reading("function", name, [&] {
    for (const Message& parameter : definition->signature.messages(field::op::input_arg)) {
      function.whole.parameters.push_back({static_cast<int>(function.nodes.size())});
      add_node(function, {parameter.text(field::op::arg_name), "_Arg"});
    }
    read_nodes(function, definition->message.messages(field::function::node_def));
    std::unordered_map<std::string_view, std::string_view> returned;
    for (const Message& entry : definition->message.messages(field::function::ret))
      returned[entry.text(field::entry::key)] = entry.text(field::entry::value);
    for (const Message& result : definition->signature.messages(field::op::output_arg)) {
      function.whole.results.push_back(
          port_in_function(function, returned[result.text(field::op::arg_name)]));
    }
  });
  return function;
}

// "parameter", or "node:output:index", where the index is for an output that is a list.
Port Library::port_in_function(const Function& function, std::string_view name) const {
  const auto [output, index] = without_index(name);
  const size_t colon = output.rfind(':');
  const int node = position_of(function, output.substr(0, colon));
  if (colon == std::string_view::npos) return {node, index};
  const std::string_view type = function.nodes[node].type;
  const std::string_view wanted = output.substr(colon + 1);
  if (const Definition* callee = find(type)) {
    if (const auto found = callee->results.find(wanted); found != callee->results.end())
      return {node, found->second};
  } else if (const std::vector<std::string_view> names = output_names(type); names.empty()) {
    return {node, index};
  } else if (const auto found = std::ranges::find(names, wanted); found != names.end()) {
    return {node, static_cast<int>(found - names.begin())};
  }
  fail(ErrorCode::invalid_model, "{} has no output {:?}", type, wanted);
}

void Library::read_nodes(Function& function, const std::vector<Message>& nodes) const {
  size_t next = function.nodes.size();
  for (const Message& node : nodes)
    add_node(function, {node.text(field::node::name), node.text(field::node::op)});
  for (const Message& node : nodes) {
    Operation& operation = function.nodes[next++];
    reading("node", operation.name, [&] {
      for (const std::string_view input : node.texts(field::node::input)) {
        if (input.starts_with('^')) {
          operation.controls.push_back(position_of(function, input.substr(1)));
        } else {
          operation.inputs.push_back(&function == &main_ ? function.port_named(input)
                                                         : port_in_function(function, input));
        }
      }
      for (const Message& entry : node.messages(field::node::attr)) {
        operation.attributes.emplace_back(entry.text(field::entry::key),
                                          entry.message(field::entry::value));
      }
    });
    for (const Port input : operation.inputs) function.nodes[input.node].is_used = true;
    for (const int control : operation.controls) function.nodes[control].is_used = true;
  }
  structure_control_flow(function);
  replace_idioms(function, source_);
}

const Function* Library::callee(const Operation& operation) {
  if (is_any_of(operation.type, {"PartitionedCall", "StatefulPartitionedCall"}))
    return &function(function_in(operation, "f"));
  return find(operation.type) != nullptr ? &function(operation.type) : nullptr;
}

std::vector<const Piece*> Library::pieces(const Operation& operation) {
  if (!operation.pieces.empty()) return {&operation.pieces.front(), &operation.pieces.back()};
  const auto whole = [&](std::string_view attribute) {
    return &function(function_in(operation, attribute)).whole;
  };
  if (is_any_of(operation.type, {"If", "StatelessIf"}))
    return {whole("else_branch"), whole("then_branch")};
  if (is_loop(operation)) return {whole("cond"), whole("body")};
  std::vector<const Piece*> cases;
  if (is_any_of(operation.type, {"Case", "StatelessCase"})) {
    for (const Message& branch : operation.attribute("branches")
                                     .message(field::attribute::list)
                                     .messages(field::attribute::list_func))
      cases.push_back(&function(branch.text(field::attribute::func_name)).whole);
  }
  return cases;
}

}  // namespace tercel::tensorflow
