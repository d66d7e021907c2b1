#include "program/from_graph.h"

#include <unordered_set>

#include "core/fail.h"
#include "graph/graph.h"
#include "graph/labels.h"
#include "program/builder.h"

namespace tercel {
namespace {

Tensor repeat_node(const Call& call) {
  return with_inputs(call.attribute<Tensor>("node"), call.inputs());
}

constexpr Operator node_operator{"node", repeat_node};

std::vector<Tensor> without_names(const NamedTensors& named, std::string_view role) {
  std::unordered_set<std::string_view> names;
  std::vector<Tensor> tensors;
  for (const auto& [name, tensor] : named) {
    require(names.insert(name).second, "two {}s are named {:?}", role, name);
    tensors.push_back(tensor);
  }
  return tensors;
}

ValueInfo declare(const std::string& name, const Tensor& x) {
  std::vector<Dimension> shape;
  for (const int64_t extent : x.shape()) shape.push_back({.extent = extent});
  return {name, x.dtype(), std::move(shape)};
}

}  // namespace

Program program_from_graph(const NamedTensors& inputs, const NamedTensors& outputs) {
  require(!outputs.empty(), "a model needs at least one output");
  const Graph graph(without_names(inputs, "input"), without_names(outputs, "output"));
  ProgramBuilder builder("made by hand");
  for (const Tensor& x : graph.nodes()) {
    const Slot slot = builder.new_slot();  // the same number as the node's index
    // A user's own node may change, so the program gets a copy without operands.
    const Tensor node = is_tracked(x) ? with_inputs(x, {}) : x;
    if (is<kind::Constant>(x)) {
      builder.add_constant(slot, node);
    } else if (!is<kind::Input>(x)) {
      Step step{.operation = std::string(operation_name(x)),
                .implementation = &node_operator,
                .outputs = {slot},
                .attributes = {{"node", node}}};
      for (const Tensor& operand : inputs_of(x)) step.inputs.push_back(graph.index_of(operand));
      builder.add_step(std::move(step));
    }
  }
  for (const auto& [name, x] : inputs) builder.add_input(graph.index_of(x), declare(name, x));
  for (const auto& [name, x] : outputs) builder.add_output(graph.index_of(x), declare(name, x));
  return std::move(builder).finish();
}

}  // namespace tercel
