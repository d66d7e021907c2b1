#include "formats/onnx/graphs.h"

#include <map>

#include "formats/context.h"
#include "formats/onnx/attributes.h"
#include "formats/onnx/declarations.h"
#include "formats/onnx/fields.h"
#include "formats/onnx/nodes.h"
#include "formats/onnx/operators/table.h"
#include "formats/onnx/opsets.h"
#include "formats/onnx/tensors.h"
#include "program/custom_operator.h"
#include "program/names.h"

namespace tercel::onnx {
namespace {

// A few functions that each call the next twice would otherwise fill any memory.
constexpr int64_t most_parts_repeated = 500'000;
constexpr int64_t most_bytes_repeated = int64_t{256} << 20;

struct Scope;

/// An attribute that a function was called with, and where it was written.
struct Argument {
  Message attribute;
  const Scope* scope;
};
using Arguments = std::map<std::string_view, Argument>;

/// What the nodes of one graph, or of one call of a function, refer to.
struct Scope {
  Names& names;
  const Opsets& opsets;
  const Arguments& arguments;
  /// Of its nodes' names: those of the calls that it is inside.
  std::string_view prefix;
};

class GraphReader {
 public:
  GraphReader(ProgramBuilder& builder, const Functions& functions, Source& source)
      : builder_(builder),
        functions_(functions),
        source_(source),
        bytes_left_(2 * std::ssize(source.bytes()) + most_bytes_repeated) {}

  void read_graph(const Message& graph, const Scope& scope) {
    for (const Message& tensor : graph.messages(field::graph::initializer)) {
      add_constant(tensor, scope, [&] { return read_tensor(tensor, source_); });
    }
    for (const Message& sparse : graph.messages(field::graph::sparse_initializer)) {
      add_constant(sparse.message(field::sparse_tensor::values), scope,
                   [&] { return read_sparse_tensor(sparse, source_); });
    }
    for (const Message& input : graph.messages(field::graph::input)) {
      builder_.add_input(scope.names.own(input.text(field::value_info::name)),
                         declare("input", input));
    }
    read_nodes(graph.messages(field::graph::node), scope);
    for (const Message& output : graph.messages(field::graph::output)) {
      const std::string_view name = output.text(field::value_info::name);
      const Slot slot = scope.names.find(name);
      if (slot == left_out) fail(ErrorCode::invalid_model, "nothing defines the output {:?}", name);
      builder_.add_output(slot, declare("output", output));
    }
  }

 private:
  template <class Read>
  void add_constant(const Message& tensor, const Scope& scope, const Read& read) {
    const std::string_view name = tensor.text(field::tensor::name);
    const Slot slot = scope.names.own(name);
    const Tensor value = reading("initializer", name, read);
    builder_.add_constant(slot, value);
    if (is_float(value.dtype()) && value.rank() > 0) builder_.add_weight(slot);
  }

  static ValueInfo declare(std::string_view role, const Message& value_info) {
    return reading(role, value_info.text(field::value_info::name),
                   [&] { return read_declaration(value_info); });
  }

  void read_nodes(const std::vector<Message>& nodes, const Scope& scope) {
    check_nesting(depth_++);
    for (const Message& node : nodes) {
      reading("node", node_name(node), [&] { read_node(node, scope); });
    }
    --depth_;
  }

  void read_node(const Message& node, const Scope& scope) {
    Step step{.name = std::string(scope.prefix).append(node_name(node)),
              .inputs = slots_named(node.texts(field::node::input), scope),
              .outputs = slots_named(node.texts(field::node::output), scope)};
    if (calls_ > 0) count_repeat(step.name);
    if (const Message* function = functions_.find(node)) {
      expand(*function, step, arguments_of(node, scope), scope.opsets);
      return;
    }
    step.operation = operation_of(node);
    for (const auto& [name, argument] : arguments_of(node, scope)) {
      std::optional<Attribute> value =
          reading("attribute", name, [&, &given = argument] { return read_argument(given); });
      if (value) step.attributes.emplace_back(name, *std::move(value));
    }
    if (const CustomOperator* custom = functions_.find_custom(node)) {
      implement_with(step, *custom);
    } else {
      implement(step, node, scope.opsets);
    }
    builder_.add_step(std::move(step));
  }

  void implement(Step& step, const Message& node, const Opsets& opsets) {
    const std::string_view domain = canonical_domain(node.text(field::node::domain));
    step.implementation = find_operator(domain, node.text(field::node::op_type));
    if (step.implementation == nullptr) {
      fail(ErrorCode::unsupported, "Tercel lacks its operator {:?}", step.operation);
    }
    step.version = opsets.version_of(domain);
    finish_attributes(step);
    if (step.operation == "Constant") hoist_constant(step);
    if (step.operation != "BatchNormalization") return;
    constexpr size_t first_statistic = 3;
    for (size_t i = first_statistic; i < step.inputs.size(); ++i) {
      if (step.inputs[i] != left_out) builder_.freeze(step.inputs[i]);
    }
  }

  // Up to half of an export's nodes are constants, which no trace need run. The step stays, dead.
  void hoist_constant(Step& step) {
    const auto& [name, value] = step.attributes[0];
    if (name != "value" || !std::holds_alternative<Tensor>(value) || step.outputs.size() != 1 ||
        step.outputs[0] == left_out)
      return;
    builder_.add_constant(step.outputs[0], std::get<Tensor>(value));
    step.attributes.clear();
    step.outputs.clear();
  }

  static std::vector<Slot> slots_named(const std::vector<std::string_view>& names,
                                       const Scope& scope) {
    std::vector<Slot> slots;
    slots.reserve(names.size());
    for (const std::string_view name : names)
      slots.push_back(name.empty() ? left_out : scope.names.find(name));
    return slots;
  }

  /// A node's attributes, with the function's own in place of references to them.
  static Arguments arguments_of(const Message& node, const Scope& scope) {
    Arguments arguments;
    for (const Message& attribute : node.messages(field::node::attribute)) {
      Argument argument{attribute, &scope};
      if (const std::string_view referred = attribute.text(field::attribute::ref_attr_name);
          !referred.empty()) {
        const auto found = scope.arguments.find(referred);
        if (found == scope.arguments.end()) continue;
        argument = found->second;
      }
      const std::string_view name = attribute.text(field::attribute::name);
      if (!arguments.emplace(name, argument).second)
        fail(ErrorCode::invalid_model, "it has the attribute {:?} twice", name);
    }
    return arguments;
  }

  std::optional<Attribute> read_argument(const Argument& argument) {
    const auto& [attribute, scope] = argument;
    if (calls_ > 0) count_repeat(attribute.bytes());
    if (!attribute.has(field::attribute::g)) return read_attribute(attribute, source_);

    const Message graph = attribute.message(field::attribute::g);
    Names names(builder_, &scope->names);
    for (const Message& node : graph.messages(field::graph::node)) {
      for (const std::string_view output : node.texts(field::node::output)) names.own(output);
    }
    builder_.begin_region();
    read_graph(graph, {names, scope->opsets, scope->arguments, scope->prefix});
    return builder_.end_region();
  }

  void expand(const Message& function, const Step& call, Arguments arguments,
              const Opsets& outer_opsets) {
    const std::vector<std::string_view> inputs = function.texts(field::function::input);
    const std::vector<std::string_view> outputs = function.texts(field::function::output);
    if (call.inputs.size() > inputs.size() || call.outputs.size() > outputs.size()) {
      fail(ErrorCode::invalid_model,
           "it has {} inputs and {} outputs, but its function has {} and {}", call.inputs.size(),
           call.outputs.size(), inputs.size(), outputs.size());
    }
    Names names(builder_);
    const Opsets opsets(function.messages(field::function::opset_import), &outer_opsets);
    const std::string prefix = call.name + "/";
    const Scope scope{names, opsets, arguments, prefix};
    for (const Message& fallback : function.messages(field::function::attribute_proto)) {
      arguments.try_emplace(fallback.text(field::attribute::name), fallback, &scope);
    }
    for (size_t i = 0; i < inputs.size(); ++i)
      names.bind(inputs[i], i < call.inputs.size() ? call.inputs[i] : left_out);
    for (size_t i = 0; i < call.outputs.size(); ++i) {
      if (call.outputs[i] == left_out || names.bind(outputs[i], call.outputs[i])) continue;
      // It is an input as well, or another output.
      builder_.add_step({.name = call.name,
                         .operation = "Identity",
                         .implementation = find_operator("", "Identity"),
                         .inputs = {names.find(outputs[i])},
                         .outputs = {call.outputs[i]}});
    }
    count_repeat(function.bytes());
    ++calls_;
    read_nodes(function.messages(field::function::node), scope);
    --calls_;
  }

  void count_repeat(std::string_view part) {
    --parts_left_;
    bytes_left_ -= std::ssize(part);
    if (parts_left_ < 0 || bytes_left_ < 0) {
      fail(ErrorCode::unsupported,
           "its functions expand to more than {} nodes and attributes or {} MiB, which is Tercel's "
           "limit",
           most_parts_repeated, most_bytes_repeated >> 20);
    }
  }

  ProgramBuilder& builder_;
  const Functions& functions_;
  Source& source_;
  int depth_ = 0;
  int calls_ = 0;  // that are being expanded
  int64_t parts_left_ = most_parts_repeated;
  int64_t bytes_left_;
};

}  // namespace

Program read_graphs(const Message& model, const Functions& functions, Source& source) {
  const Opsets opsets = Opsets::of_model(model);
  ProgramBuilder builder(opsets.format());
  Names names(builder);
  GraphReader(builder, functions, source)
      .read_graph(model.message(field::model::graph), {names, opsets, {}});
  return std::move(builder).finish();
}

}  // namespace tercel::onnx
