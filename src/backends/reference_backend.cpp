#include <algorithm>

#include "backends/backend.h"
#include "backends/host_arrays.h"
#include "core/stopwatch.h"
#include "graph/labels.h"
#include "reference/reference.h"

namespace tercel {
namespace {

/// The same graph over placeholders, so that a plan does not keep the traced arrays alive.
Graph without_input_values(const Graph& graph) {
  return transform(graph, [](const Tensor& x, int) {
    return is<kind::Input>(x) ? placeholder(x.dtype(), x.shape()) : x;
  });
}

class ReferencePlan final : public Plan {
 public:
  explicit ReferencePlan(const Graph& graph) : graph_(without_input_values(graph)) {}

  void run(std::span<const Array> inputs, std::span<const Array> outputs,
           std::span<double> kernel_seconds) const override {
    if (run_on_host_copies(*this, inputs, outputs, kernel_seconds)) return;
    Stopwatch stopwatch;
    const std::vector<Array> results = reference::evaluate(graph_, inputs);
    for (size_t i = 0; i < results.size(); ++i) {
      std::ranges::copy(results[i].bytes(), outputs[i].data());
    }
    if (!kernel_seconds.empty()) kernel_seconds[0] = stopwatch.lap();
  }

  PlanReport report() const override {
    KernelReport whole{.name = "reference", .detail = "the whole graph"};
    for (const Tensor& x : graph_.nodes()) whole.flops += flop_count(x);
    for (int i = 0; i < std::ssize(graph_.inputs()); ++i) whole.reads_inputs.push_back(i);
    for (int i = 0; i < std::ssize(graph_.outputs()); ++i) whole.writes_outputs.push_back(i);
    return {.kernels = {whole}};
  }

  int64_t footprint() const override { return graph_.size() * int64_t{sizeof(Node)}; }

 private:
  Graph graph_;
};

class ReferenceBackend final : public Backend {
 public:
  std::shared_ptr<const Plan> compile(const Graph& graph) const override {
    return std::make_shared<ReferencePlan>(graph);
  }
};

}  // namespace

std::shared_ptr<const Backend> make_reference_backend() {
  return std::make_shared<ReferenceBackend>();
}

}  // namespace tercel
