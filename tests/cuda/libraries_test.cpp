// What goes to cuBLASLt and cuDNN, with which kernels around it, and how exact it is.

#include <gmock/gmock.h>

#include "cuda/on_device.h"
#include "reference/reference.h"
#include "support/refusals.h"

namespace tercel::testing {
namespace {

using gpu::Precision;
using ::testing::HasSubstr;
using ::testing::Not;

class OnCudaLibraries : public OnCuda {
 protected:
  void SetUp() override {
    OnCuda::SetUp();
    if (device != nullptr && device->traits().dialect != gpu::Dialect::cuda) GTEST_SKIP();
  }

  /// The kernels that compute `x`, once they have been seen to get it right.
  std::string kernels_of(const Tensor& x, Precision precision = {}) {
    constexpr std::array tolerances{1e-5, 3e-3, 3e-3, 2e-2};
    const Graph graph({x});
    const auto plan = plan_for(graph, precision);
    expect_right_and_steady(*plan, graph, tolerances[static_cast<int>(precision)]);
    return kernel_names(*plan);
  }

  Tensor turned(const Shape& shape) { return swap_axes(s.input(shape), -1, -2); }
  Tensor product() { return matmul(s.input({2, 12, 32}), s.weight({32, 24})); }
  Tensor layer(int64_t channels = 16) {
    return conv(s.input({2, channels, 9, 8}), s.weight({8, channels, 3, 3}), square(3, 1, 1));
  }
};

TEST_F(OnCudaLibraries, ReadMatricesWhereTheyLie) {
  const Tensor heads = swap_axes(s.input({5, 3, 8}), 0, 1);
  for (const Tensor& x :
       {matmul(s.input({7, 9}), s.input({9, 5})), matmul(turned({9, 7}), turned({5, 9})),
        matmul(s.input({1, 9}), s.weight({9, 1})), matmul(s.input({2, 3, 7, 9}), s.weight({9, 5})),
        matmul(s.input({2, 3, 7, 9}), turned({2, 3, 5, 9})),
        matmul(s.input({7, 9}), s.input({4, 9, 5})), matmul(heads, swap_axes(heads, 1, 2)),
        matmul(slice(s.input({7, 12}), 1, 1, 9), slice(s.input({9, 9}), 1, 2, 5))}) {
    EXPECT_EQ(kernels_of(x), "cublaslt") << to_string(x.shape());
  }
}

TEST_F(OnCudaLibraries, CopyMatricesThatTheyCannotRead) {
  const Tensor b = s.weight({9, 5});
  EXPECT_EQ(kernels_of(matmul(slice(s.input({7, 18}), 1, 0, 9, 2), b)), "copy cublaslt");
  EXPECT_EQ(kernels_of(matmul(slice(s.input({7, 9}), 0, 6, 7, -1), b)), "copy cublaslt");
  EXPECT_THAT(kernels_of(matmul(s.input({2, 3, 7, 9}), s.input({2, 1, 9, 5}))),
              Not(HasSubstr("cublaslt")));
}

TEST_F(OnCudaLibraries, TakeAWholeTailOrNone) {
  EXPECT_EQ(kernels_of(product() + s.weight({24})), "cublaslt");
  EXPECT_EQ(kernels_of(product() * 0.5 + s.weight({24}) + s.input({2, 12, 24})), "cublaslt");
  EXPECT_EQ(kernels_of(product() + slice(s.input({30}), 0, 1, 24)), "convert cublaslt");
  for (const Tensor& x : {product() * s.weight({24}), product() + turned({2, 24, 12}),
                          gelu(product() + s.weight({24})), gelu_tanh(product())}) {
    EXPECT_EQ(kernels_of(x), "cublaslt elementwise");
  }
  EXPECT_EQ(kernels_of(gelu_tanh(product() + s.weight({24})), Precision::tf32), "cublaslt");
}

TEST_F(OnCudaLibraries, KeepNanAndInfinity) {
  const Tensor poisoned = matmul(s.poisoned({12, 32}), s.weight({32, 24}));
  EXPECT_EQ(kernels_of(relu(poisoned + s.weight({24}))), "cublaslt elementwise");
  EXPECT_EQ(kernels_of(poisoned * 0), "cublaslt elementwise");
  EXPECT_EQ(
      kernels_of(relu(conv(s.poisoned({1, 16, 12, 12}), s.weight({8, 16, 3, 3}), square(3, 1, 1)))),
      "cudnn elementwise");
}

TEST_F(OnCudaLibraries, ConvolveLinesImagesAndVolumes) {
  const Window same{{3, 2, 1, 1, 0}, {3, 2, 1, 1, 0}};
  for (const Tensor& x :
       {layer(), conv(s.input({2, 4, 21}), s.weight({6, 4, 5}), {{5, 2, 2, 3, 3}}),
        conv(s.input({1, 6, 9, 8}), s.weight({4, 3, 3, 3}), square(3, 2, 1), 2),
        conv(s.input({1, 3, 8, 8}), s.input({5, 3, 3, 3}), same),
        conv(s.input({1, 2, 5, 6, 7}), s.weight({3, 2, 2, 2, 2}), Window::filled(3, {2}))}) {
    EXPECT_EQ(kernels_of(x), "cudnn") << to_string(x.shape());
  }
  // cuDNN may or may not have an engine for this.
  kernels_of(
      conv(s.input({1, 3, 8, 8}), s.weight({5, 3, 3, 3}), Window::filled(2, {3, 2, 1, 0, 1})));
  EXPECT_THAT(kernels_of(conv(s.input({1, 8, 9, 9}), s.weight({8, 1, 3, 3}), square(3, 1, 1), 8)),
              Not(HasSubstr("cudnn")));
}

TEST_F(OnCudaLibraries, MultiplyThePixelsOfAnImageWithItsChannelsLast) {
  const auto pointwise = [&](const Tensor& image) {
    return conv(image, s.weight({8, 16, 1, 1}), square(1, 1, 0)) + s.weight({8, 1, 1});
  };
  const Tensor with_residual = pointwise(s.image({2, 16, 5, 4})) + s.image({2, 8, 5, 4});
  EXPECT_EQ(kernels_of(permute_dims(with_residual, {0, 2, 3, 1})), "cublaslt");
  EXPECT_EQ(kernels_of(relu(pointwise(s.image({2, 16, 5, 4}))), Precision::bf16),
            "convert cublaslt elementwise");
  EXPECT_EQ(kernels_of(pointwise(s.input({2, 16, 5, 4}))), "cudnn elementwise");
}

// With 13 bits, each product and each sum is exact in f32. TF32 would lose the last two.
TEST_F(OnCudaLibraries, ComputeInFullF32ByDefault) {
  constexpr double value = 1 + 1.0 / 4096;
  const auto all = [](const Shape& shape, double x) {
    return reference::evaluate(broadcast_to(constant(Array::of<float>({}, {1})) * x, shape));
  };
  for (const Tensor& x : {matmul(data(all({256, 256}, value)), constant(all({256, 256}, 1))),
                          conv(data(all({1, 64, 32, 32}, value)), constant(all({64, 64, 2, 2}, 1)),
                               square(2, 1, 0))}) {
    const Graph graph({x});
    const auto plan = plan_for(graph);
    EXPECT_THAT(kernel_names(*plan), ::testing::AnyOf("cublaslt", "cudnn"));
    EXPECT_EQ(difference(run_plan(*plan, graph)[0], all(x.shape(), 256 * value), 0), "");
  }
}

TEST_F(OnCudaLibraries, KeepWeightsInSixteenBitsOnRequest) {
  for (const Precision precision : {Precision::fp16, Precision::bf16}) {
    EXPECT_EQ(kernels_of(product() + s.weight({24}), precision), "convert cublaslt");
    EXPECT_EQ(kernels_of(relu(layer() + s.weight({8, 1, 1})), precision),
              "convert cudnn elementwise");
    EXPECT_EQ(plan_for(Graph({product()}), precision)->report().constant_bytes, 32 * 24 * 2);
    // These take TF32.
    EXPECT_EQ(kernels_of(matmul(s.input({8, 16}), s.input({16, 8})), precision), "cublaslt");
    EXPECT_EQ(kernels_of(relu(layer(3)), precision), "copy cudnn elementwise");
  }
  EXPECT_EQ(kernels_of(product(), Precision::tf32), "cublaslt");
}

TEST_F(OnCudaLibraries, LeaveSmallLayersToGeneratedKernels) {
  const Variable unset("TERCEL_CUDA_LIBRARY_FLOPS", "");
  EXPECT_THAT(kernels_of(product()), Not(HasSubstr("cublaslt")));
  EXPECT_EQ(kernels_of(matmul(s.input({16, 384}), s.weight({384, 384}))), "cublaslt");
  const Variable wrong("TERCEL_CUDA_LIBRARY_FLOPS", "many");
  EXPECT_REFUSAL(bad_input, "must be a number", plan_for(Graph({product()})));
}

}  // namespace
}  // namespace tercel::testing
