// The same kernels on Oclgrind, which reports accesses out of bounds, races and misuse of the API.
// CTest makes it the only OpenCL driver, and fails on any report.

#include <gtest/gtest.h>

#include <cstdlib>

#include "backends/gpu/backend.h"
#include "backends/random_graphs.h"
#include "backends/watched_driver.h"
#include "graph/labels.h"
#include "reference/reference.h"

namespace tercel::testing {
namespace {

/// It interprets about a million steps a second. TERCEL_OCLGRIND_WORK lets larger graphs in.
bool is_small(const Graph& graph) {
  const char* asked = std::getenv("TERCEL_OCLGRIND_WORK");
  int64_t work = 0;
  for (const Tensor& x : graph.nodes()) work += x.size() + flop_count(x) / 8;
  return work <= (asked != nullptr ? std::stoll(asked) : 5000);
}

class OnOclgrind : public ::testing::Test {
 protected:
  // With memory that counts as shared, each array is a buffer of its own, whose bounds it knows.
  std::shared_ptr<const Backend> simulator(std::string flaw = {}) {
    auto driver = std::make_unique<WatchedDriver>(counts_);
    EXPECT_TRUE(driver->compiler_identity().starts_with("Oclgrind"));
    driver->claimed.shares_host_memory = true;
    driver->flaw = std::move(flaw);
    return gpu::make_gpu_backend(device_.emplace("oclgrind", "", std::move(driver), ""), {});
  }

 private:
  WatchedDriver::Counts counts_{};
  std::optional<gpu::Device> device_;
};

// CTest runs this one apart, and wants a report.
TEST_F(OnOclgrind, NoticesAMissingGuard) {
  Source source;
  const Graph graph({exp(source.input({255}))});
  const Array actual = run_plan(*simulator("#define return\n")->compile(graph), graph).front();
  EXPECT_EQ(difference(actual, reference::evaluate(graph.outputs().front())), "");
}

TEST_F(OnOclgrind, RunsTheSmallOutputsOfAllCases) {
  const auto backend = simulator();
  int count = 0;
  for (const Case& item : all_cases()) {
    Source source;
    for (const Tensor& output : item.build(source)) {
      const Graph graph({output});
      if (!is_small(graph)) continue;
      const Array actual = run_plan(*backend->compile(graph), graph).front();
      EXPECT_EQ(difference(actual, reference::evaluate(output)), "") << item.name;
      ++count;
    }
  }
  EXPECT_GT(count, 700);
}

TEST_F(OnOclgrind, RunsSmallRandomGraphs) {
  const auto backend = simulator();
  for (unsigned seed = 0; seed < random_graph_count(200); ++seed) {
    if (!is_small(random_graph(seed))) continue;
    EXPECT_EQ(check_random_graph(*backend, seed), "");
  }
}

}  // namespace
}  // namespace tercel::testing
