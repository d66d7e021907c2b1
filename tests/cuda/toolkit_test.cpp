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

TEST(CudaToolkit, CudnnAcceptsTheDescriptionsOfConvolutions) {
  std::optional<cuda::CudnnApi> api;
  for (const int major : {13, 12}) {
    refuses(ErrorCode::no_device, "", [&] { api = cuda::CudnnApi::load(major); });
  }
  if (!api) GTEST_SKIP() << "cuDNN 9 is not installed";
  cuda::Descriptors descriptors(*api);
  for (const DType dtype : {DType::f32, DType::f16, DType::bf16}) {
    const auto describe = [&](const Shape& x, const Shape& w, const Shape& y,
                              const Window& window) {
      const Axes order = dtype == DType::f32 ? axis_range(0, x.size()) : channels_last(x.size());
      cuda::describe(descriptors, {dtype, Layout::dense(x, order), Layout::dense(w, order),
                                   Layout::dense(y, order), window});
    };
    describe({2, 8, 9, 9}, {6, 4, 3, 3}, {2, 6, 5, 5}, square(3, 2, 1));
    describe({1, 4, 1, 21}, {6, 4, 1, 5}, {1, 6, 1, 9}, {{}, {5, 2, 2, 3, 1}});
    describe({1, 2, 5, 6, 7}, {3, 2, 2, 2, 2}, {1, 3, 4, 5, 6}, Window::filled(3, {2}));
    EXPECT_REFUSAL(no_device, "cudnnBackendFinalize",
                   describe({2, 8, 9, 9}, {6, 4, 3, 3}, {2, 6, 6, 5}, square(3, 2, 1)));
  }
}

}  // namespace
}  // namespace tercel::testing
