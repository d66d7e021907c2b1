#include "passes/memory_plan.h"

#include <gtest/gtest.h>

#include "backends/case.h"

namespace tercel::testing {
namespace {

TEST(MemoryPlan, BuffersThatLiveAtOnceNeverOverlap) {
  Source s;
  for (int trial = 0; trial < 200; ++trial) {
    std::vector<BufferReport> buffers(s.between(0, 40));
    for (BufferReport& buffer : buffers) {
      const auto first = static_cast<int>(s.between(0, 30));
      buffer = {0, s.between(1, 5000), first, first + static_cast<int>(s.between(0, 6))};
    }
    const int64_t arena = plan_memory(buffers);
    for (const BufferReport& a : buffers) {
      ASSERT_EQ(a.offset % 64, 0);
      ASSERT_LE(a.offset + a.bytes, arena);
      for (const BufferReport& b : buffers) {
        const bool at_once = a.first_kernel <= b.last_kernel && b.first_kernel <= a.last_kernel;
        const bool overlap = a.offset < b.offset + b.bytes && b.offset < a.offset + a.bytes;
        ASSERT_FALSE(&a != &b && at_once && overlap);
      }
    }
  }
}

TEST(MemoryPlan, AChainOfLayersNeedsTwoBuffers) {
  Source s;
  Tensor x = s.input({64, 32});
  for (int layer = 0; layer < 10; ++layer) x = relu(matmul(x, s.weight({32, 32})) + s.weight({32}));
  const PlanReport report = make_cpu_backend({})->compile(Graph({x}))->report();
  EXPECT_EQ(report.kernels.size(), 10);
  EXPECT_EQ(report.arena_bytes, 2 * byte_size(x));
}

TEST(MemoryPlan, TransposesAroundConvolutionsCostNothing) {
  Source s;
  Tensor x = s.input({1, 9, 9, 8});
  for (int layer = 0; layer < 3; ++layer) {
    const Tensor y = conv(permute_dims(x, {0, 3, 1, 2}), s.weight({8, 8, 2, 2}), square(2, 1, 0));
    x = permute_dims(relu(y), {0, 2, 3, 1});
  }
  EXPECT_EQ(make_cpu_backend({})->compile(Graph({x}))->report().kernels.size(), 3);
}

}  // namespace
}  // namespace tercel::testing
