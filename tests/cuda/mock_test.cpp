// What only the mock can show, or be made to do.

#include <gmock/gmock.h>

#include <filesystem>

#include "backends/cuda/devices.h"
#include "backends/cuda/queue.h"
#include "cuda/on_device.h"
#include "support/refusals.h"
#include "support/scratch_folder.h"

namespace tercel::testing {
namespace {

class OnCudaMock : public OnCuda {
 protected:
  void SetUp() override {
    OnCuda::SetUp();
    if (mock == nullptr) GTEST_SKIP() << "the driver is not the mock";
  }

  void TearDown() override {
    if (mock == nullptr) return;
    EXPECT_EQ(mock->pushed_contexts, 0);
    mock->init_status = 0;
    mock->driver_version = 13000;
    mock->spoils_captures = false;
    mock->has_algorithms = true;
  }

  /// A device as a new process would start it.
  gpu::Device& start_afresh() {
    device = &fresh.emplace("cuda:0", "", cuda::find_devices().front().start());
    return *device;
  }

  Graph layers() {
    const Tensor image = conv(s.input({1, 8, 6, 6}), s.weight({8, 8, 3, 3}), square(3, 1, 1));
    return Graph({softmax(matmul(image, s.weight({6, 24})), 3)});
  }

  std::optional<gpu::Device> fresh;
};

TEST_F(OnCudaMock, CapturesOnceWhenARunRecurs) {
  const Graph graph = layers();
  const auto plan = plan_for(graph);
  mock->captures = mock->graph_launches = mock->kernel_launches = 0;
  run_plan(*plan, graph);
  EXPECT_EQ(mock->captures, 0);
  for (int run = 0; run < 5; ++run) run_plan(*plan, graph);
  EXPECT_EQ(mock->captures, 1);
  EXPECT_EQ(mock->graph_launches, 5);
  EXPECT_EQ(mock->kernel_launches, 2);
}

TEST_F(OnCudaMock, LaunchesALoneKernelDirectly) {
  const Graph graph({s.input({9}) + s.input({9})});
  mock->captures = 0;
  expect_right_and_steady(*plan_for(graph), graph);
  EXPECT_EQ(mock->captures, 0);
}

TEST_F(OnCudaMock, RunsPlainlyAfterASpoiltCapture) {
  const Graph graph = layers();
  mock->spoils_captures = true;
  mock->captures = mock->graph_launches = 0;
  expect_right_and_steady(*plan_for(graph), graph);
  EXPECT_EQ(mock->captures, 1);
  EXPECT_EQ(mock->graph_launches, 0);
}

TEST_F(OnCudaMock, KeepsABoundedNumberOfGraphs) {
  const gpu::Buffer memory = device->driver().allocate(8);
  const int before = mock->live_graphs;
  auto queue = device->driver().make_queue();
  for (size_t run = 0; run < 4 * cuda::CudaQueue::most_recordings; ++run) {
    queue->replay(fingerprint_of(run / 2), [&] {
      queue->copy(*memory, *memory + 4, 4);
      queue->copy(*memory + 4, *memory, 4);
    });
  }
  queue->finish();
  EXPECT_EQ(mock->live_graphs - before, cuda::CudaQueue::most_recordings);
  queue.reset();
  EXPECT_EQ(mock->live_graphs, before);
}

TEST_F(OnCudaMock, FreesWhatAPlanHeld) {
  const int before = mock->live_allocations;
  const Graph graph = layers();
  expect_right_and_steady(*plan_for(graph), graph);
  EXPECT_EQ(mock->live_allocations, before);
}

TEST_F(OnCudaMock, GeneratesKernelsWhereALibraryHasNoAlgorithm) {
  mock->has_algorithms = false;
  start_afresh();
  const Graph graph = layers();
  const auto plan = plan_for(graph);
  EXPECT_THAT(kernel_names(*plan), ::testing::Not(::testing::ContainsRegex("cublaslt|cudnn")));
  expect_right_and_steady(*plan, graph);
}

TEST_F(OnCudaMock, NeedsNvrtcButNoOtherLibrary) {
  const std::string nvrtc = cuda::locate("libnvrtc.so.13");
  const ScratchFolder folder;
  const Variable path("TERCEL_CUDA_LIBRARY_PATH", folder.path());
  EXPECT_REFUSAL(no_device, "libnvrtc.so.13", start_afresh());
  EXPECT_REFUSAL(no_device, "pip install nvidia-cuda-nvrtc-cu12", start_afresh());
  std::filesystem::create_symlink(nvrtc, folder.path() / "libnvrtc.so.13");
  start_afresh();
  const Graph graph = layers();
  const auto plan = plan_for(graph);
  EXPECT_THAT(kernel_names(*plan), ::testing::Not(::testing::ContainsRegex("cublaslt|cudnn")));
  expect_right_and_steady(*plan, graph);
}

TEST_F(OnCudaMock, NamesWhatIsWrongWithTheDriver) {
  mock->driver_version = 12040;
  EXPECT_REFUSAL(no_device, "libnvrtc.so.12", start_afresh());
  mock->driver_version = 11080;
  EXPECT_REFUSAL(no_device, "driver is for CUDA 11.8", start_afresh());
  mock->init_status = cuda::CUDA_ERROR_NO_DEVICE;
  EXPECT_REFUSAL(no_device, "libcuda.so.1, finds no GPU", start_afresh());
  mock->init_status = 803;
  EXPECT_REFUSAL(no_device, "libcuda.so.1, failed: the mock refuses", start_afresh());
}

}  // namespace
}  // namespace tercel::testing
