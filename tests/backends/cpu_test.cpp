#include <gtest/gtest.h>

#include <algorithm>

#include "backends/case.h"
#include "reference/reference.h"

namespace tercel::testing {
namespace {

class CpuCase : public ::testing::TestWithParam<Case> {};

TEST_P(CpuCase, MatchesTheReferenceOnEveryInstructionSet) {
  Source source;
  const Graph graph(GetParam().build(source));
  const std::vector<Array> expected = reference::evaluate(graph, values_of_inputs(graph));
  for (const std::string& instruction_set : cpu_instruction_sets()) {
    for (const int threads : {1, 2, 5}) {
      SCOPED_TRACE(instruction_set + " on " + std::to_string(threads) + " threads");
      const auto plan = make_cpu_backend({threads, instruction_set})->compile(graph);
      EXPECT_GT(std::ranges::count(plan->report().kernels, GetParam().kernel, &KernelReport::name),
                0);
      run_plan(*plan, graph);  // leaves the arena dirty
      const std::vector<Array> actual = run_plan(*plan, graph);
      for (size_t i = 0; i < expected.size(); ++i) {
        ASSERT_EQ(difference(actual[i], expected[i]), "") << "output " << i;
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(All, CpuCase, ::testing::ValuesIn(all_cases()), case_name);

}  // namespace
}  // namespace tercel::testing
