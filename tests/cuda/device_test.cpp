#include <algorithm>
#include <thread>

#include "backends/random_graphs.h"
#include "cuda/on_device.h"
#include "reference/reference.h"
#include "support/refusals.h"

namespace tercel::testing {

std::string kernel_names(const Plan& plan) {
  std::string names;
  for (const KernelReport& kernel : plan.report().kernels) {
    names.append(names.empty() ? "" : " ").append(kernel.name);
  }
  return names;
}

std::vector<Array> checked_run(const Plan& plan, const Graph& graph, double tolerance) {
  const std::vector<Array> expected = reference::evaluate(graph, values_of_inputs(graph));
  std::vector<Array> actual = run_plan(plan, graph);
  for (size_t i = 0; i < expected.size(); ++i) {
    EXPECT_EQ(difference(actual[i], expected[i], tolerance), "") << "output " << i;
  }
  return actual;
}

void expect_right_and_steady(const Plan& plan, const Graph& graph, double tolerance) {
  const std::vector<Array> first = checked_run(plan, graph, tolerance);
  for (const char* run : {"captured", "replayed"}) {
    const std::vector<Array> again = run_plan(plan, graph);
    for (size_t i = 0; i < first.size(); ++i) {
      ASSERT_TRUE(std::ranges::equal(again[i].bytes(), first[i].bytes())) << run << " output " << i;
    }
  }
}

namespace {

class OnCudaCase : public OnCuda, public ::testing::WithParamInterface<Case> {};

TEST_P(OnCudaCase, MatchesTheReferenceWithAndWithoutTheLibraries) {
  const Graph graph(GetParam().build(s));
  const auto check = [&](const Plan& plan) {
    // The mock is slow, and could not vary from run to run.
    if (mock != nullptr) {
      checked_run(plan, graph);
    } else {
      expect_right_and_steady(plan, graph);
    }
  };
  const auto with_libraries = plan_for(graph);
  check(*with_libraries);
  const Variable never("TERCEL_CUDA_LIBRARY_FLOPS", "inf");
  if (const auto plan = plan_for(graph); kernel_names(*plan) != kernel_names(*with_libraries)) {
    SCOPED_TRACE("on generated kernels");
    check(*plan);
  }
}

INSTANTIATE_TEST_SUITE_P(All, OnCudaCase, ::testing::ValuesIn(all_cases()), case_name);

class OnCudaRandomGraphs : public OnCuda, public ::testing::WithParamInterface<unsigned> {};

constexpr unsigned parts = 16;  // so that several processes can share the work

TEST_P(OnCudaRandomGraphs, MatchTheReference) {
  for (unsigned seed = GetParam(); seed < random_graph_count(48); seed += parts) {
    const Variable flops("TERCEL_CUDA_LIBRARY_FLOPS", seed % 3 == 0 ? "inf" : "0");
    EXPECT_EQ(check_random_graph(*gpu::make_gpu_backend(*device, {.as_gpu = true}), seed), "");
  }
}

INSTANTIATE_TEST_SUITE_P(All, OnCudaRandomGraphs, ::testing::Range(0U, parts));

TEST_F(OnCuda, MovesArraysOfAnySizeThroughItsStagingInOrder) {
  const auto queue = device->driver().make_queue();
  for (const int64_t size : {1, 1000, (1 << 19) + 1, 3'000'001}) {
    const Array values = s.array({size});
    const Array between = Array::zeros(DType::f32, {size});
    const Array back = Array::zeros(DType::f32, {size});
    const gpu::Buffer memory = device->driver().allocate(3 * values.byte_size());
    const gpu::Address second = *memory + values.byte_size();
    const gpu::Address third = second + values.byte_size();
    queue->write(*memory, values.bytes());
    queue->read(*memory, between.bytes());
    queue->write(second, between.bytes());
    queue->copy(second, third, values.byte_size());
    queue->read(third, back.bytes());
    queue->finish();
    EXPECT_TRUE(std::ranges::equal(back.bytes(), values.bytes())) << size;
  }
}

TEST_F(OnCuda, ReplaysOnNewValuesAndAtOtherAddresses) {
  const Graph graph({softmax(matmul(s.input({8, 16}), s.weight({16, 24})), 1)});
  const auto plan = plan_for(graph);
  const std::vector inputs{s.array({8, 16}), device->make_array(DType::f32, {8, 16}),
                           device->make_array(DType::f32, {8, 16})};
  const std::vector outputs{s.array({8, 24}), device->make_array(DType::f32, {8, 24})};
  for (int run = 0; run < 24; ++run) {
    const std::vector values{s.array({8, 16})};
    inputs[run % 3].assign(values[0]);
    plan->run({&inputs[run % 3], 1}, {&outputs[run % 2], 1}, {});
    ASSERT_EQ(difference(outputs[run % 2].on_host(), reference::evaluate(graph, values)[0]), "");
  }
}

TEST_F(OnCuda, ServesThreadsThatPlanAndRunAtOnce) {
  const Tensor image = conv(s.input({1, 8, 6, 6}), s.weight({8, 8, 3, 3}), square(3, 1, 1));
  const Graph graph({softmax(matmul(image, s.weight({6, 24})), 3)});
  const auto shared = plan_for(graph);
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (int round = 0; round < 5; ++round) {
        expect_right_and_steady(*shared, graph);
        expect_right_and_steady(*plan_for(graph), graph);
      }
    });
  }
}

TEST_F(OnCuda, SaysWhatIsWrongAndGoesOn) {
  gpu::Driver& driver = device->driver();
  EXPECT_REFUSAL(out_of_memory, "1125899906842624 bytes", driver.allocate(int64_t{1} << 50));
  EXPECT_REFUSAL(unsupported, "nonsense", driver.build("nonsense"));
  EXPECT_EQ(driver.load("no binary"), nullptr);
  const Graph graph({s.input({9}) + s.input({9})});
  expect_right_and_steady(*plan_for(graph), graph);
}

}  // namespace
}  // namespace tercel::testing
