// Random graphs, optimized and run on the CPU, against the reference.

#include <gtest/gtest.h>

#include "backends/random_graphs.h"

namespace tercel::testing {
namespace {

constexpr unsigned quick_count = 4000;

TEST(RandomGraphs, MatchTheReference) {
  const std::vector<std::string> instruction_sets = cpu_instruction_sets();
  for (unsigned seed = 0; seed < random_graph_count(quick_count); ++seed) {
    const CpuOptions options{static_cast<int>(1 + seed % 3),
                             instruction_sets[seed / 3 % instruction_sets.size()]};
    EXPECT_EQ(check_random_graph(*make_cpu_backend(options), seed), "");
  }
}

TEST(RandomGraphs, MeetEveryRule) {
  std::vector<std::string_view> unmet = rule_names();
  for (unsigned seed = 0; seed < quick_count && !unmet.empty(); ++seed) {
    const Graph graph = random_graph(seed);
    const Fingerprint optimized = optimize(graph, {}).structure();
    std::erase_if(unmet, [&](std::string_view rule) {
      return optimize(graph, {.disabled_rules = {std::string(rule)}}).structure() != optimized;
    });
  }
  EXPECT_EQ(unmet, std::vector<std::string_view>());
}

}  // namespace
}  // namespace tercel::testing
