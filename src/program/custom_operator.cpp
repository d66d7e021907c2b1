#include "program/custom_operator.h"

#include <unordered_map>

#include "core/fail.h"
#include "graph/graph.h"

namespace tercel {
namespace {

struct Bound {
  CustomOperator function;
  Attributes attributes;
};

// The function sees placeholders, so it cannot look at elements that the plan would not hold for.
std::vector<Tensor> call_function(const Call& call) {
  const Bound& bound = call.once([] { return Bound(); });
  std::vector<Tensor> stand_ins(call.input_count());
  std::unordered_map<Fingerprint, Tensor> operands;
  for (int i = 0; i < call.input_count(); ++i) {
    if (!call.has_input(i)) continue;
    stand_ins[i] = placeholder(call.input(i).dtype(), call.input(i).shape());
    operands[identity_of(stand_ins[i])] = call.input(i);
  }
  const Graph graph(bound.function(stand_ins, bound.attributes));
  std::vector<Tensor> values;  // by node
  const auto values_of = [&](const std::vector<Tensor>& tensors) {
    std::vector<Tensor> found;
    found.reserve(tensors.size());
    for (const Tensor& x : tensors) found.push_back(values[graph.index_of(x)]);
    return found;
  };
  for (const Tensor& x : graph.nodes()) {
    if (const auto operand = operands.find(identity_of(x)); operand != operands.end()) {
      values.push_back(operand->second);
    } else if (const auto* input = as<kind::Input>(x)) {
      values.push_back(call.keeps_history() ? x : constant(input->value));
    } else {
      values.push_back(inputs_of(x).empty() ? x : with_inputs(x, values_of(inputs_of(x))));
    }
  }
  require(std::ssize(graph.outputs()) >= call.output_count(),
          "its function gives {} outputs, not {}", graph.outputs().size(), call.output_count());
  return values_of(graph.outputs());
}

constexpr Operator custom_operator{"custom", call_function};

}  // namespace

void implement_with(Step& step, const CustomOperator& function) {
  Bound bound{function};
  for (const auto& [name, attribute] : step.attributes) {
    std::visit(
        [&, &key = name]<class T>(const T& value) {
          if constexpr (std::same_as<T, Body>) {
            fail(ErrorCode::unsupported, "a custom operator cannot take the graph {:?}", key);
          } else {
            bound.attributes.emplace(key, value);
          }
        },
        attribute);
  }
  step.implementation = &custom_operator;
  step.kept->value = std::make_shared<const Bound>(std::move(bound));
}

}  // namespace tercel
