#include <gtest/gtest.h>

#include "backends/case.h"
#include "backends/gpu/backend.h"
#include "backends/gpu/devices.h"
#include "backends/random_graphs.h"
#include "reference/reference.h"

namespace tercel::testing {
namespace {

class OpenClCase : public ::testing::TestWithParam<Case> {};

TEST_P(OpenClCase, MatchesTheReferenceWithEitherStyleOfKernel) {
  Source source;
  const Graph graph(GetParam().build(source));
  const std::vector<Array> expected = reference::evaluate(graph, values_of_inputs(graph));
  gpu::Device& device = *gpu::device_named("opencl");
  for (const bool as_gpu : {false, true}) {
    SCOPED_TRACE(as_gpu ? "as a GPU" : "as it is");
    const auto plan = gpu::make_gpu_backend(device, {.as_gpu = as_gpu})->compile(graph);
    const std::vector<Array> actual = run_plan(*plan, graph);
    for (size_t i = 0; i < expected.size(); ++i) {
      ASSERT_EQ(difference(actual[i], expected[i]), "") << "output " << i;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(All, OpenClCase, ::testing::ValuesIn(all_cases()), case_name);

// Each takes about a second to compile.
TEST(OpenClRandomGraphs, MatchTheReference) {
  gpu::Device& device = *gpu::device_named("opencl");
  for (unsigned seed = 0; seed < random_graph_count(60); ++seed) {
    EXPECT_EQ(check_random_graph(*gpu::make_gpu_backend(device, {.as_gpu = seed % 2 == 0}), seed),
              "");
  }
}

}  // namespace
}  // namespace tercel::testing
