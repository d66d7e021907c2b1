#include "tensor/evaluator.h"

#include "core/fail.h"

namespace tercel {

std::vector<Array> Evaluator::evaluate(std::span<const Tensor> tensors) {
  const Graph graph({tensors.begin(), tensors.end()});
  const std::vector<Array> inputs = input_values(graph);
  std::vector<Array> outputs = allocate_outputs(graph);
  plan_for(graph)->run(inputs, outputs, {});
  return outputs;
}

std::shared_ptr<const Plan> Evaluator::plan_for(const Graph& graph) {
  return plans_.find_or_make(graph.structure(), [&] { return compile(graph); }).plan;
}

std::shared_ptr<const Plan> Evaluator::compile(const Graph& graph) {
  // Threads that made their first plans side by side would each pack a copy of the weights.
  const ForkDelay delay;
  std::unique_lock first(first_plan_mutex_);
  if (plans_made_ > 0) first.unlock();
  std::shared_ptr<const Plan> plan = backend_->compile(graph);
  ++plans_made_;
  return plan;
}

std::vector<Array> input_values(const Graph& graph) {
  std::vector<Array> values;
  values.reserve(graph.inputs().size());
  for (const Tensor& input : graph.inputs()) {
    values.push_back(as<kind::Input>(input)->value);
    require(values.back().has_value(),
            "cannot evaluate a tensor that depends on a {} {} placeholder, which has no elements",
            input.dtype(), input.shape());
  }
  return values;
}

std::vector<Array> allocate_outputs(const Graph& graph) {
  std::vector<Array> outputs;
  outputs.reserve(graph.outputs().size());
  for (const Tensor& x : graph.outputs()) {
    outputs.push_back(Array::uninitialized(x.dtype(), x.shape()));
  }
  return outputs;
}

}  // namespace tercel
