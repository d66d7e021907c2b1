#include <gtest/gtest.h>

#include "backends/case.h"
#include "backends/gpu/backend.h"
#include "backends/watched_driver.h"
#include "reference/reference.h"

namespace tercel::testing {
namespace {

TEST(GpuLayers, RunOnDevicesOfOtherBuilds) {
  Source s;
  const Tensor heads = s.input({2, 21, 12});
  const Graph graph({matmul(s.input({3, 70}), s.weight({70, 37})),
                     conv(s.image({1, 37, 5, 4}), s.weight({41, 37, 3, 3}), square(3, 1, 1)),
                     attention(heads, heads, heads, 0.3, s.input({21, 21}))});
  const std::vector<Array> expected = reference::evaluate(graph, values_of_inputs(graph));
  for (const gpu::Traits& traits : {gpu::Traits{.is_processor = true, .vector_floats = 8},
                                    gpu::Traits{.compute_units = 24, .group_items = 64}}) {
    WatchedDriver::Counts counts{};
    auto driver = std::make_unique<WatchedDriver>(counts);
    const int64_t memory_bytes = driver->claimed.memory_bytes;
    driver->claimed = traits;
    driver->claimed.memory_bytes = memory_bytes;
    gpu::Device device("other", "", std::move(driver), "");
    const auto plan = gpu::make_gpu_backend(device, {})->compile(graph);
    const PlanReport report = plan->report();
    for (const KernelReport& kernel : report.kernels) EXPECT_EQ(kernel.device, "other");
    const std::vector<Array> actual = run_plan(*plan, graph);
    for (size_t i = 0; i < expected.size(); ++i)
      EXPECT_EQ(difference(actual[i], expected[i]), "") << i;
  }
}

}  // namespace
}  // namespace tercel::testing
