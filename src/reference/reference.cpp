#include "reference/reference.h"

#include "core/fail.h"
#include "graph/spellings.h"
#include "reference/element_loops.h"
#include "reference/kernels.h"
#include "tercel/cancel.h"

namespace tercel::reference {
namespace {

void run_elementwise(const Tensor& x, Operands in, const Array& out) {
  ElementRun elements{.result = out.data(), .count = out.size()};
  if (const auto* unary = as<kind::Unary>(x)) {
    elements.alpha = unary->alpha;
    elements.beta = unary->beta;
  }
  std::vector<Array> expanded;
  for (size_t i = 0; i < in.size(); ++i) {
    elements.operands[i] = in[i].data();
    if (in[i].size() == out.size()) continue;
    expanded.push_back(Array::uninitialized(in[i].dtype(), out.shape()));
    run(kind::Broadcast{}, in.subspan(i), expanded.back());
    elements.operands[i] = expanded.back().data();
  }
  element_loop(x)(elements);
}

void run_fused(const Tensor& x, Operands in, const Array& out) {
  std::vector<Tensor> operands;
  for (const Array& operand : in) operands.push_back(data(operand));
  const Array value = evaluate(spell_out(with_inputs(x, std::move(operands))));
  std::ranges::copy(value.bytes(), out.data());
}

/// As `compute`, but shares memory where it can.
Array value_of(const Tensor& x, Operands operands) {
  if (const auto* constant = as<kind::Constant>(x)) return constant->weight->load();
  if (const auto* input = as<kind::Input>(x)) {
    require(input->value.has_value(), "a {} {} placeholder has no elements", x.dtype(), x.shape());
    return input->value;
  }
  if (is<kind::Reshape>(x)) return operands[0].reshaped(x.shape());
  Array result = Array::uninitialized(x.dtype(), x.shape());
  compute(x, operands, result);
  return result;
}

/// Computes the nodes whose entries in `values` are still empty, and gives the outputs.
std::vector<Array> complete(const Graph& graph, std::vector<Array> values) {
  std::vector<int> uses(graph.size());
  const auto use = [&](const std::vector<Tensor>& tensors, std::vector<Array>& arrays) {
    for (const Tensor& tensor : tensors) {
      const int index = graph.index_of(tensor);
      const bool last = ++uses[index] == graph.use_count(index);
      arrays.push_back(last ? std::move(values[index]) : values[index]);
    }
  };
  std::vector<Array> arrays;
  for (int i = 0; i < graph.size(); ++i) {
    if (values[i].has_value()) continue;
    CancelScope::check();
    use(inputs_of(graph.nodes()[i]), arrays);
    values[i] = value_of(graph.nodes()[i], arrays);
    arrays.clear();
  }
  use(graph.outputs(), arrays);
  return arrays;
}

}  // namespace

void compute(const Tensor& x, std::span<const Array> operands, const Array& result) {
  if (result.size() == 0) return;
  if (is_elementwise(x)) {
    run_elementwise(x, operands, result);
  } else if (const auto* custom = as<kind::Custom>(x)) {
    custom->kernel->compute(operands, result, 1);
  } else if (is_fused(x)) {
    run_fused(x, operands, result);
  } else {
    std::visit(
        [&](const auto& kind) {
          if constexpr (requires { run(kind, operands, result); }) {
            run(kind, operands, result);
          } else {
            fail(ErrorCode::unsupported, "the reference cannot compute {}", kind.name);
          }
        },
        x.node().kind);
  }
}

std::vector<Array> evaluate(const Graph& graph, std::span<const Array> inputs) {
  require(inputs.size() == graph.inputs().size(), "the graph takes {} inputs, not {}",
          graph.inputs().size(), inputs.size());
  std::vector<Array> values(graph.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Tensor& input = graph.inputs()[i];
    require(inputs[i].has_value() && inputs[i].dtype() == input.dtype() &&
                inputs[i].shape() == input.shape(),
            "input {} of the graph is {} {}, not {} {}", i, input.dtype(), input.shape(),
            inputs[i].dtype(), inputs[i].shape());
    values[graph.index_of(input)] = inputs[i];
  }
  return complete(graph, std::move(values));
}

Array evaluate(const Tensor& x) {
  if (x && inputs_of(x).empty()) return value_of(x, {});
  const Graph graph({x});
  return std::move(complete(graph, std::vector<Array>(graph.size()))[0]);
}

}  // namespace tercel::reference
