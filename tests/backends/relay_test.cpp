// Graphs that are cut into legs, by chance and by fork.

#include "backends/fork/relay.h"

#include <gtest/gtest.h>

#include "backends/fork/backend.h"
#include "backends/fork/table.h"
#include "backends/gpu/devices.h"
#include "backends/random_graphs.h"
#include "reference/reference.h"

namespace tercel::testing {
namespace {

/// Its legs end anywhere, and keep their values on either side. They all compute on the CPU.
class CuttingBackend final : public Backend {
 public:
  std::shared_ptr<const Plan> compile(const Graph& graph) const override {
    Source chance(graph.size());
    std::vector<Leg> legs;
    for (const Tensor& x : graph.nodes()) {
      if (legs.empty() || chance.between(0, 3) == 0) {
        legs.push_back(
            {.memory = chance.between(0, 1) == 0 ? gpu::device_named("opencl") : nullptr,
             .compile = [](const Graph& piece) { return make_cpu_backend({})->compile(piece); }});
      }
      if (is_constant(x) || is<kind::Input>(x) || (is_view(x) && chance.between(0, 1) == 0))
        continue;
      legs.back().nodes.push_back(x);
    }
    return make_relay(graph, legs);
  }
};

TEST(Relay, GivesTheSameValuesWhereverRandomGraphsAreCut) {
  for (unsigned seed = 0; seed < random_graph_count(300); ++seed) {
    ASSERT_EQ(check_random_graph(CuttingBackend(), seed), "");
  }
}

TEST(Relay, CopiesAValueOnceAndReportsIt) {
  Source s;
  const Tensor first = sin(s.input({4}));
  const Tensor second = cos(first);
  const Graph graph({first + second});
  const auto compile = [](const Graph& piece) { return make_cpu_backend({})->compile(piece); };
  gpu::Device* device = gpu::device_named("opencl");
  const std::vector<Leg> legs{{{first}, device, compile},
                              {{second}, nullptr, compile},
                              {graph.outputs(), nullptr, compile}};
  const std::vector<KernelReport> kernels = make_relay(graph, legs)->report().kernels;
  ASSERT_EQ(kernels.size(), 4);
  EXPECT_EQ(kernels[0].reads_inputs, std::vector{0});
  EXPECT_EQ(kernels[1].name, "download");
  EXPECT_EQ(kernels[1].bytes, 16);
  EXPECT_EQ(kernels[3].reads_kernels.size(), 2);
  EXPECT_EQ(kernels[3].writes_outputs, std::vector{0});
}

TEST(Fork, RunsEachGroupWhereTheTableSays) {
  Source s;
  const Graph graph({sin(softmax(sin(s.input({3, 5})), 1) + s.input({2, 3, 5}))});
  const auto backend = forking::make_backend(*gpu::device_named("opencl"), {}, false);
  clear_fork_table();
  backend->compile(graph);
  for (const bool softmax_moves : {false, true}) {
    std::vector<forking::Measurement> rows = forking::all_measurements();
    ASSERT_EQ(rows.size(), 3);
    for (auto& [key, entry] : rows) {
      entry.cpu_seconds = 1;
      entry.device_seconds = entry.operation.ends_with("softmax") == softmax_moves ? 0.5 : 2;
    }
    forking::overrule(rows);
    const std::shared_ptr<const Plan> plan = backend->compile(graph);
    std::vector<bool> on_gpu;
    for (const KernelReport& kernel : plan->report().kernels)
      on_gpu.push_back(kernel.device != "cpu");
    EXPECT_EQ(on_gpu, (std::vector{!softmax_moves, softmax_moves, !softmax_moves}));
    EXPECT_EQ(difference(run_plan(*plan, graph)[0], reference::evaluate(graph.outputs()[0])), "");
  }
}

}  // namespace
}  // namespace tercel::testing
