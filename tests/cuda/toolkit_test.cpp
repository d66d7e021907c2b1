// What NVIDIA's real libraries can do with no device.

#include <gmock/gmock.h>

#include "backends/cuda/api/search.h"
#include "backends/cuda/compiler.h"
#include "backends/cuda/libraries/cudnn.h"
#include "backends/gpu/source/prelude.h"
#include "cuda/on_device.h"
#include "support/refusals.h"
#include "support/scratch_folder.h"

namespace tercel::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

TEST(CudaToolkit, IsFoundInWheelsBeforeTheToolkitUnlessFoldersAreNamed) {
  const std::string file = "libtercel-test.so.1";
  const ScratchFolder root;
  const Variable environment("VIRTUAL_ENV", root.path() / "venv");
  const Variable home("CUDA_HOME", root.path() / "toolkit");
  EXPECT_EQ(cuda::locate(file), file);
  for (const char* folder :
       {"toolkit/lib64/", "venv/lib/python3.12/site-packages/nvidia/cu13/lib/"}) {
    const std::string written = root.write(folder + file, "");
    EXPECT_EQ(cuda::locate(file), written);
  }
  const Variable named("TERCEL_CUDA_LIBRARY_PATH", "/nowhere:" + root.path().string());
  EXPECT_EQ(cuda::locate(file), "/nowhere/" + file);
  const std::string written = root.write(file, "");
  EXPECT_EQ(cuda::locate(file), written);
}

TEST(CudaToolkit, CompilesCubinsOrElsePtxAndContractsNothing) {
  const Variable folder("TERCEL_CUDA_LIBRARY_PATH", TERCEL_NVRTC_FOLDER);
  const std::string source = gpu::prelude(gpu::Dialect::cuda) +
                             "#define ITEMS 1\nKERNEL f(BUFFER(f32, x)) { *x += x[1] * x[2]; }";
  const std::array majors{13};
  EXPECT_THAT(cuda::Compiler(90, majors).compile(source), ::testing::StartsWith("\177ELF"));
  const std::string ptx = cuda::Compiler(990, majors).compile(source);
  EXPECT_THAT(ptx, HasSubstr("mul.rn.f32"));
  EXPECT_THAT(ptx, Not(HasSubstr("fma")));
  EXPECT_REFUSAL(no_device, "NVRTC 13 cannot compile for sm_35", cuda::Compiler(35, majors));
}

// From 9.8 on, cuDNN plans for a device of which it has only a description.
constexpr std::string_view h100 = R"({
  "deviceName": "NVIDIA H100 80GB HBM3", "deviceVer": 900, "driverVer": 13000, "cudaDeviceId": 0,
  "pciDeviceId": 0, "isTccDriver": 0, "supportCoopLaunch": 1, "multiProcessorCount": 132,
  "warpSize": 32, "maxGridSize": [2147483647, 65535, 65535], "maxBlockSize": [1024, 1024, 64],
  "maxCtasPerSM": 32, "maxThreadsPerBlock": 1024, "maxThreadsPerSM": 2048, "regsPerBlock": 65536,
  "maxRegistersPerSM": 65536, "maxSharedMemoryPerBlock": 49152,
  "maxSharedMemoryPerBlockOptin": 232448, "reservedSharedMemoryPerBlock": 1024,
  "totalGlobalMem": 85000000000, "l2CacheSize": 52428800, "smClockRateKHz": 1980000,
  "memClockRateKHz": 2619000})";

TEST(CudaToolkit, CudnnHasEnginesForAnH100) {
  using Name = cuda::CudnnApi::Name;
  std::optional<cuda::CudnnApi> api;
  for (const int major : {13, 12}) {
    refuses(ErrorCode::no_device, "", [&] { api = cuda::CudnnApi::load(major); });
  }
  if (!api || api->library.find<size_t()>("cudnnGetVersion")() < 90800) {
    GTEST_SKIP() << "cuDNN 9.8 or later is not installed";
  }
  // These numbers are CUDNN_BACKEND_DEVICEPROP_DESCRIPTOR, its JSON, CUDNN_TYPE_CHAR, and the
  // attributes by which a heuristic and a plan take it.
  cuda::Descriptors descriptors(*api);
  auto* const device = descriptors.blank(cuda::cudnnBackendDescriptorType_t{38});
  const std::string json(h100);
  api->set(device, Name{2702}, cuda::CudnnApi::Type{24}, std::ssize(json) + 1, json.c_str());
  api->finalize(device);
  const cuda::Planner planner{.heuristic = {{Name{204}, device}}, .plan = {{Name{407}, device}}};

  for (const auto& [type, on_tensor_cores] : {std::pair(DType::f32, false),
                                              {DType::f32, true},
                                              {DType::f16, true},
                                              {DType::bf16, true}}) {
    const auto has_engine = [&, dtype = type, is_last = on_tensor_cores](
                                const Shape& x, const Shape& w, const Shape& y,
                                const Window& window) {
      const Axes order = is_last ? channels_last(x.size()) : axis_range(0, x.size());
      return cuda::find_engine(*api, planner,
                               {dtype, Layout::dense(x, order), Layout::dense(w, order),
                                Layout::dense(y, order), window, is_last}) != nullptr;
    };
    SCOPED_TRACE(name_of(type));
    EXPECT_TRUE(has_engine({1, 64, 56, 56}, {64, 64, 3, 3}, {1, 64, 56, 56}, square(3, 1, 1)));
    EXPECT_TRUE(has_engine({1, 512, 7, 7}, {2048, 512, 1, 1}, {1, 2048, 7, 7}, square(1, 1, 0)));
    EXPECT_TRUE(has_engine({2, 8, 9, 9}, {6, 4, 3, 3}, {2, 6, 5, 5}, square(3, 2, 1)));
    EXPECT_TRUE(has_engine({1, 8, 1, 21}, {8, 8, 1, 5}, {1, 8, 1, 10}, {{}, {5, 2, 2, 3, 3}}));
    EXPECT_TRUE(
        has_engine({1, 8, 5, 6, 7}, {8, 8, 2, 2, 2}, {1, 8, 4, 5, 6}, Window::filled(3, {2})));
    EXPECT_FALSE(has_engine({2, 8, 9, 9}, {6, 4, 3, 3}, {2, 6, 6, 5}, square(3, 2, 1)));
  }
}

}  // namespace
}  // namespace tercel::testing
