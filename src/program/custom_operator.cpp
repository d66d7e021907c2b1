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
std::vector<Tensor> call_for_plan(const Bound& bound, const std::vector<Tensor>& operands) {
  std::vector<Tensor> stand_ins;
  std::unordered_map<Fingerprint, Tensor> values;
  for (const Tensor& x : operands) {
    stand_ins.push_back(x ? placeholder(x.dtype(), x.shape()) : x);
    if (x) values[identity_of(stand_ins.back())] = x;
  }
  const auto values_of = [&](std::vector<Tensor> tensors) {
    for (Tensor& x : tensors) x = values.at(identity_of(x));
    return tensors;
  };
  const Graph graph(bound.function(stand_ins, bound.attributes));
  for (const Tensor& x : graph.nodes()) {
    if (values.contains(identity_of(x))) continue;
    const auto* input = as<kind::Input>(x);
    values[identity_of(x)] =
        input != nullptr ? constant(input->value) : with_inputs(x, values_of(inputs_of(x)));
  }
  return values_of(graph.outputs());
}

std::vector<Tensor> call_function(const Call& call) {
  const Bound& bound = call.once([] { return Bound(); });
  std::vector<Tensor> operands(call.input_count());
  for (int i = 0; i < call.input_count(); ++i) operands[i] = call.optional_input(i);
  std::vector<Tensor> results = call.keeps_history() ? bound.function(operands, bound.attributes)
                                                     : call_for_plan(bound, operands);
  require(std::ssize(results) >= call.output_count(), "its function gives {} outputs, not {}",
          results.size(), call.output_count());
  return results;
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
