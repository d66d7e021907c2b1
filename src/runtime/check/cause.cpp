// Two bisections: over the nodes of a graph, and then over the rewrites of what is left.

#include <algorithm>

#include "core/fail.h"
#include "graph/labels.h"
#include "runtime/check/oracle.h"
#include "runtime/check/suspect.h"
#include "tensor/evaluator.h"

namespace tercel {
namespace {

struct Rewrite {
  std::string rule;
  Tensor from;
  Tensor to;
};

/// One output of a graph, which may or may not come out right.
struct Question {
  Graph graph;
  size_t output = 0;

  const Tensor& node() const { return graph.outputs()[output]; }
};

struct Answer {
  std::shared_ptr<const Plan> plan;
  Array actual;
  bool differs = false;
};

Shape coordinates_of(int64_t position, const Shape& shape) {
  Shape coordinates = shape;
  for (int axis = shape.size() - 1; axis >= 0; position /= shape[axis--]) {
    coordinates[axis] = position % shape[axis];
  }
  return coordinates;
}

/// Looks past a copy that only puts the result in order.
std::string kernel_behind(const Question& question, const Plan& plan) {
  const std::vector<KernelReport> kernels = plan.report().kernels;
  auto kernel = std::ranges::find_if(kernels, [&](const KernelReport& each) {
    return std::ranges::count(each.writes_outputs, static_cast<int>(question.output)) > 0;
  });
  if (kernel == kernels.end()) return std::string(operation_name(question.node()));
  if (kernel->name == "copy" && !is_view(question.node())) {
    // A constant is computed while planning, and the plan only copies it.
    if (is_constant(question.node())) return std::string(operation_name(question.node()));
    if (kernel->reads_kernels.size() == 1) kernel = kernels.begin() + kernel->reads_kernels[0];
  }
  return fmt::format("{} ({})", kernel->name, kernel->detail);
}

class Inquiry {
 public:
  /// It can ask about any of the nodes that lead to `result`.
  Inquiry(const Graph& graph, const Tensor& result, std::span<const Array> inputs,
          const Suspect& suspect)
      : cone_(graph.inputs(), {result}),
        inputs_(inputs),
        suspect_(suspect),
        oracle_(Graph(graph.inputs(), cone_.nodes()), inputs, suspect.allows_bf16) {}

  Question about(const Tensor& x) const { return {Graph(cone_.inputs(), {x})}; }
  const Array& expected(const Tensor& x) const { return oracle_.expected(cone_.index_of(x)); }

  Answer ask(const Question& question, const RewriteOptions& rewrites = {}) {
    const std::shared_ptr<const Plan> plan = suspect_.make(rewrites)->compile(question.graph);
    const std::vector<Array> outputs = allocate_outputs(question.graph);
    plan->run(inputs_, outputs, {});
    const Array& actual = outputs[question.output];
    return {plan, actual, !oracle_.accepts(cone_.index_of(question.node()), actual)};
  }

  /// A node that differs though its operands do not, given that `wrong` differs. As in a version
  /// history, a right node clears all that lead to it, and a wrong one all that do not.
  Tensor first_wrong_node(Tensor wrong) {
    std::vector<Tensor> suspects = cone_.nodes();
    const auto rule_out = [&](const auto& is_cleared) {
      std::erase_if(suspects, [&](const Tensor& x) {
        return inputs_of(x).empty() || same(x, wrong) || is_cleared(x);
      });
    };
    for (rule_out([](const Tensor&) { return false; }); !suspects.empty();) {
      const Question middle = about(suspects[suspects.size() / 2]);
      const bool differs = ask(middle).differs;
      if (differs) wrong = middle.node();
      rule_out([&](const Tensor& x) { return (middle.graph.index_of(x) >= 0) != differs; });
    }
    return wrong;
  }

  /// Fills in the rule, the kernel or both, given that the question's answer differs.
  void blame(const Question& question, Difference& difference) {
    std::vector<Rewrite> rewrites;
    ask(question, {.on_rewrite = [&](std::string_view rule, const Tensor& from, const Tensor& to) {
          rewrites.push_back({std::string(rule), from, to});
        }});
    // Rewrites come in a fixed order. The answer is right after `few` of them, and not after
    // `many`.
    int64_t few = -1;
    int64_t many = std::ssize(rewrites);
    while (many - few > 1) {
      const int64_t count = few < 0 ? 0 : (few + many) / 2;
      (ask(question, {.most_rewrites = count}).differs ? many : few) = count;
    }
    if (many > 0) difference.rule = rewrites[many - 1].rule;
    if (many == 0 || keeps_meaning(rewrites[many - 1])) {
      difference.kernel = kernel_behind(question, *ask(question, {.most_rewrites = many}).plan);
    }
  }

 private:
  bool keeps_meaning(const Rewrite& rewrite) const {
    Oracle oracle(Graph(cone_.inputs(), {rewrite.from, rewrite.to}), inputs_, false);
    return oracle.accepts(0, oracle.expected(1));
  }

  Graph cone_;
  std::span<const Array> inputs_;
  const Suspect& suspect_;
  Oracle oracle_;
};

}  // namespace

Difference find_cause(const Graph& graph, size_t output, std::span<const Array> inputs,
                      const Suspect& suspect, const Origins& origins) {
  const Tensor& result = graph.outputs()[output];
  Inquiry inquiry(graph, result, inputs, suspect);
  // A fault that needs the graph's other outputs, as one in sharing may, is kept with them.
  const Question question = inquiry.ask(inquiry.about(result)).differs
                                ? inquiry.about(inquiry.first_wrong_node(result))
                                : Question{graph, output};

  Difference difference{.operation = std::string(operation_name(question.node()))};
  if (const Step* step = origins.of(question.node())) {
    difference.node = step->name;
    difference.operation = step->operation;
  }
  const Array actual = inquiry.ask(question).actual;
  const Array& expected = inquiry.expected(question.node());
  const int64_t position = deviation_of(actual, expected).position;
  difference.position = coordinates_of(position, expected.shape());
  if (expected.dtype() != DType::string) {
    difference.expected = expected.to_doubles()[position];
    difference.actual = actual.to_doubles()[position];
  }
  inquiry.blame(question, difference);
  return difference;
}

}  // namespace tercel
