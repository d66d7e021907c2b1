// What is around the kernels: memory, copies, queues, the cache on disk, and choosing a device.

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <deque>
#include <fstream>
#include <thread>

#include "backends/case.h"
#include "backends/gpu/backend.h"
#include "backends/gpu/devices.h"
#include "backends/gpu/self_check.h"
#include "backends/watched_driver.h"
#include "reference/reference.h"
#include "support/refusals.h"
#include "support/scratch_folder.h"

namespace tercel::testing {
namespace {

namespace fs = std::filesystem;

std::vector<std::string> placement(const Plan& plan) {
  std::vector<std::string> steps;
  for (const KernelReport& kernel : plan.report().kernels)
    steps.push_back(kernel.name + " on " + kernel.device);
  return steps;
}

void expect_right(const Plan& plan, const Graph& graph) {
  const std::vector<Array> expected = reference::evaluate(graph, values_of_inputs(graph));
  const std::vector<Array> actual = run_plan(plan, graph);
  for (size_t i = 0; i < expected.size(); ++i) EXPECT_EQ(difference(actual[i], expected[i]), "");
}

class Gpu : public ::testing::Test {
 protected:
  /// A new device, as a new process would have it.
  gpu::Device& start(const std::function<void(WatchedDriver&)>& adjust = [](auto&) {}) {
    auto driver = std::make_unique<WatchedDriver>(counts);
    adjust(*driver);
    return devices.emplace_back("gpu", "", std::move(driver), cache);
  }

  gpu::Device& start_with_own_memory() {
    return start([](WatchedDriver& driver) { driver.claimed.shares_host_memory = false; });
  }

  static std::shared_ptr<const Plan> plan_on(gpu::Device& device, const Graph& graph) {
    return gpu::make_gpu_backend(device, {})->compile(graph);
  }

  Source s;
  ScratchFolder scratch;
  fs::path cache = scratch.path() / "kernels";
  WatchedDriver::Counts counts{};
  std::deque<gpu::Device> devices;
};

TEST_F(Gpu, CopiesNothingWhereMemoryIsShared) {
  const Graph graph({s.input({5, 300}) + s.input({300})});
  expect_right(*plan_on(start(), graph), graph);
  EXPECT_EQ(counts.bytes_written, 0);
  expect_right(*plan_on(start_with_own_memory(), graph), graph);
  EXPECT_EQ(counts.bytes_written, 6 * 300 * 4);
}

TEST_F(Gpu, TakesInputsThatOverlap) {
  const Array whole = s.array({100});
  const auto part = [&](int start) {
    return data(Array::borrow(DType::f32, {60}, whole.data() + 4 * start));
  };
  const Graph graph({part(0) + part(40), part(0) + part(1)});
  const std::vector<Array> inputs = values_of_inputs(graph);
  const std::vector outputs{s.array({60}), s.array({60})};
  plan_on(start(), graph)->run(inputs, outputs, {});
  const std::vector<Array> expected = reference::evaluate(graph, inputs);
  for (const int i : {0, 1}) EXPECT_EQ(difference(outputs[i], expected[i]), "");
}

TEST_F(Gpu, UploadsAWeightOnceAndCompilesOnceForAllShapes) {
  gpu::Device& device = start();
  const Tensor weight = s.weight({300});
  std::vector<std::shared_ptr<const Plan>> plans;
  for (const int64_t rows : {2, 3, 50}) {
    const Graph graph({s.input({rows, 300}) + weight});
    expect_right(*plans.emplace_back(plan_on(device, graph)), graph);
  }
  EXPECT_EQ(counts.bytes_written, 300 * 4);
  EXPECT_EQ(counts.builds, 1);
}

TEST_F(Gpu, TakesAndFillsArraysWhereverTheyAre) {
  const Graph graph({s.input({70}) + s.input({70})});
  const std::vector<Array> values = values_of_inputs(graph);
  const Array expected = reference::evaluate(graph, values).front();
  gpu::Device& own = start_with_own_memory();
  for (const auto& plan : {plan_on(own, graph), make_cpu_backend({})->compile(graph),
                           make_reference_backend()->compile(graph)}) {
    for (gpu::Device* holder : {&own, &start()}) {
      const std::vector inputs{holder->make_array(DType::f32, {70}), values[1]};
      inputs[0].assign(values[0]);
      const Array output = holder->make_array(DType::f32, {70}, false);
      plan->run(inputs, {&output, 1}, {});
      EXPECT_EQ(difference(output.on_host(), expected), "");
      EXPECT_REFUSAL(bad_input, "the array is on gpu", output.data());
    }
  }
}

TEST_F(Gpu, RecyclesTheMemoryOfArrays) {
  gpu::Device& device = start();
  for (int64_t length = 10'000; length < 10'100; ++length) device.make_array(DType::f32, {length});
  EXPECT_EQ(counts.allocations, 1);
}

TEST_F(Gpu, UpdatesAnArrayInPlace) {
  const Tensor before = s.input({9, 4});
  const Graph graph({make_node(kind::Update{0, 3}, {before, s.input({2, 4})}, DType::f32, {9, 4})});
  const Array expected = reference::evaluate(graph, values_of_inputs(graph)).front();
  for (gpu::Device* device : {&start(), &start_with_own_memory()}) {
    std::vector<Array> inputs = values_of_inputs(graph);
    const Array original = inputs[0];
    for (const Array& state : {s.array({9, 4}), device->make_array(DType::f32, {9, 4})}) {
      state.assign(original);
      inputs[0] = state;
      plan_on(*device, graph)->run(inputs, {&state, 1}, {});
      EXPECT_EQ(difference(state.on_host(), expected), "");
    }
  }
}

TEST_F(Gpu, RunsOnTheHostWhatTheDeviceCannot) {
  const Graph graph({sum(cast(sum(s.input({4, 5}), {0}), DType::f64), {0})});
  const auto plan =
      plan_on(start([](WatchedDriver& driver) { driver.claimed.has_f64 = false; }), graph);
  expect_right(*plan, graph);
  const std::vector<std::string> steps = placement(*plan);
  EXPECT_EQ(std::vector(steps.begin(), steps.begin() + 4),
            (std::vector<std::string>{"reduce on gpu", "download on gpu", "host on cpu",
                                      "upload on gpu"}));
}

TEST_F(Gpu, NamesAnIndexThatIsOutOfRangeAndRunsAgain) {
  const Tensor indices = data(Array::of<int64_t>({3}, {1, -4, 2}));
  for (const Tensor& x : {take(s.input({4, 6}), indices, 0),
                          scatter(s.input({4, 6}), indices, s.input({3, 6}), Merge::add)}) {
    const Graph graph({x});
    const auto plan = plan_on(start_with_own_memory(), graph);
    int64_t& index = as<kind::Input>(indices)->value.values<int64_t>()[1];
    for (const int64_t wrong : {int64_t{4}, int64_t{-5}, int64_t{1} << 40}) {
      index = wrong;
      EXPECT_REFUSAL(bad_input,
                     "index " + std::to_string(wrong) + " is out of range for an axis of length 4",
                     run_plan(*plan, graph));
    }
    index = -4;
    expect_right(*plan, graph);
  }
}

TEST_F(Gpu, SplitsAChainWithTooManyOperandsForOneKernel) {
  Tensor total = s.input({2, 3, 2, 3});
  for (int i = 0; i < 30; ++i) total = total + s.input({2, 3, 2, 3});
  const Graph graph({total});
  const auto plan = plan_on(start(), graph);
  EXPECT_GT(plan->report().kernels.size(), 1U);
  expect_right(*plan, graph);
}

TEST_F(Gpu, ServesManyThreadsOnTheQueuesThatItMayHave) {
  const Graph graph({softmax(s.input({40, 50}) + s.input({50}), 1)});
  const auto plan = gpu::make_gpu_backend(start_with_own_memory(), {.queues = 2})->compile(graph);
  const int before = counts.queues;
  {
    std::vector<std::jthread> threads(6);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        for (int i = 0; i < 30; ++i) expect_right(*plan, graph);
      });
    }
  }
  EXPECT_LE(counts.queues - before, 2);
}

TEST_F(Gpu, KeepsKernelsOnDiskAndRebuildsStaleOrDamagedOnes) {
  const Graph graph({s.input({9}) + s.input({9})});
  const auto builds_in = [&](gpu::Device& device) {
    counts.builds = 0;
    expect_right(*plan_on(device, graph), graph);
    return counts.builds.load();
  };
  EXPECT_EQ(builds_in(start()), 1);
  EXPECT_EQ(builds_in(start()), 0);
  const fs::path entry = *fs::directory_iterator(cache);
  const auto size = static_cast<int64_t>(fs::file_size(entry));
  for (const int64_t kept : {int64_t{0}, int64_t{20}, size / 2}) {
    fs::resize_file(entry, kept);
    EXPECT_EQ(builds_in(start()), 1);
  }
  std::fstream(entry).seekp(size / 2) << "damage";
  EXPECT_EQ(builds_in(start()), 1);
  EXPECT_EQ(counts.loads, 1) << "a damaged entry reached the driver";
  EXPECT_EQ(builds_in(start()), 0);
  EXPECT_EQ(builds_in(start([](WatchedDriver& driver) { driver.version = "newer"; })), 1);
  EXPECT_EQ(builds_in(start([](WatchedDriver& driver) { driver.refuses_binaries = true; })), 1);
  cache = entry / "not a folder";
  EXPECT_EQ(builds_in(start()), 1);
}

TEST_F(Gpu, FailsItsFirstCheckIfItComputesWrongly) {
  gpu::check_known_answers(start());
  cache.clear();
  gpu::Device& flawed =
      start([](WatchedDriver& driver) { driver.flaw = "#undef sqrt\n#define sqrt(x) (x)\n"; });
  EXPECT_REFUSAL(no_device, "failed its first check", gpu::check_known_answers(flawed));
}

TEST_F(Gpu, RefusesToRunInAForkedChild) {
  const Graph graph({s.input({9}) + s.input({9})});
  const auto plan = plan_on(start(), graph);
  const pid_t child = fork();
  if (child == 0) {
    try {
      run_plan(*plan, graph);
    } catch (const Error& error) {
      _exit(error.code() == ErrorCode::no_device ? 0 : 1);
    }
    _exit(2);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST(GpuNames, FindOneDeviceByAnyOfItsNames) {
  EXPECT_EQ(gpu::device_named("cpu"), nullptr);
  EXPECT_EQ(gpu::device_named("opencl:0"), gpu::device_named("opencl:0.0"));
  const gpu::Device* best = gpu::device_named("auto");
  EXPECT_TRUE(best == nullptr || !best->traits().is_processor);
  EXPECT_REFUSAL(no_device, "that driver has opencl:0", gpu::device_named("opencl:99"));
  EXPECT_REFUSAL(no_device, "there is no device", gpu::device_named("opencl:"));
  EXPECT_REFUSAL(no_device, "the names are", gpu::device_named("tpu"));
}

}  // namespace
}  // namespace tercel::testing
