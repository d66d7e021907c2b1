// Times matmuls and convolutions beside CLBlast on one OpenCL device, and prints a table.
//
// Both have their operands and results on the device, in row-major order, and wait for each call.
// Tercel is timed twice: with the second operand as an input like the first, and as a constant
// that it may pack. CLBlast is given its faster routine wherever it has two.

#define CL_TARGET_OPENCL_VERSION 120
#include <clblast.h>
#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdio>
#include <functional>
#include <random>

#include "backends/gpu/backend.h"
#include "backends/gpu/devices.h"
#include "core/fail.h"
#include "core/shapes.h"
#include "core/stopwatch.h"
#include "tercel/functions.h"

namespace {

using namespace tercel;
using clblast::StatusCode;
using clblast::Transpose;

constexpr auto row_major = clblast::Layout::kRowMajor;

/// What CLBlast works on.
struct Operands {
  cl_command_queue queue;
  cl_mem a;
  cl_mem b;
  cl_mem result;
  cl_mem scratch;
};

using Routine = std::function<StatusCode(Operands&)>;

struct Job {
  std::string name;
  Shape a;
  Shape b;
  std::function<Tensor(const Tensor&, const Tensor&)> build;
  int64_t depth;
  std::vector<std::pair<const char*, Routine>> routines;
  int64_t scratch_floats = 1;
};

Job product(int64_t m, int64_t k, int64_t n, bool transposes = false) {
  const int64_t pitch = transposes ? k : n;
  Job job{fmt::format("matmul {}x{}x{}{}", m, k, n, transposes ? ", transposed" : ""),
          {m, k},
          transposes ? Shape{n, k} : Shape{k, n},
          [=](const Tensor& a, const Tensor& b) {
            return matmul(a, transposes ? matrix_transpose(b) : b);
          },
          k};
  job.routines.emplace_back("Gemm", [=](Operands& on) {
    return clblast::Gemm(row_major, Transpose::kNo, transposes ? Transpose::kYes : Transpose::kNo,
                         m, n, k, 1.0F, on.a, 0, k, on.b, 0, pitch, 0.0F, on.result, 0, n,
                         &on.queue);
  });
  if (m > 1) return job;
  job.routines.emplace_back("Gemv", [=, rows = job.b[0]](Operands& on) {
    return clblast::Gemv(row_major, transposes ? Transpose::kNo : Transpose::kYes, rows, pitch,
                         1.0F, on.b, 0, pitch, on.a, 0, 1, 0.0F, on.result, 0, 1, &on.queue);
  });
  return job;
}

Job products(int64_t count, int64_t m, int64_t k, int64_t n) {
  const auto batched = [=](Operands& on) {
    return clblast::GemmStridedBatched(row_major, Transpose::kNo, Transpose::kNo, m, n, k, 1.0F,
                                       on.a, 0, k, m * k, on.b, 0, n, k * n, 0.0F, on.result, 0, n,
                                       m * n, count, &on.queue);
  };
  return {fmt::format("matmul {} of {}x{}x{}", count, m, k, n),
          {count, m, k},
          {count, k, n},
          [](const Tensor& a, const Tensor& b) { return matmul(a, b); },
          k,
          {{"GemmStridedBatched", batched}}};
}

Job convolution(int64_t channels, int64_t side, int64_t features, int64_t size, int64_t stride) {
  constexpr auto mode = clblast::KernelMode::kCrossCorrelation;
  const int64_t pad = size / 2;
  const int64_t depth = channels * size * size;
  const int64_t places = ceil_div(side, stride) * ceil_div(side, stride);
  const auto fused = [=](Operands& on) {
    return clblast::Convgemm<float>(mode, channels, side, side, size, size, pad, pad, stride,
                                    stride, 1, 1, features, 1, on.a, 0, on.b, 0, on.result, 0,
                                    &on.queue);
  };
  const bool unfolds = size > 1 || stride > 1;
  const auto unfolded = [=](Operands& on) {
    const StatusCode status =
        unfolds ? clblast::Im2col<float>(mode, channels, side, side, size, size, pad, pad, stride,
                                         stride, 1, 1, on.a, 0, on.scratch, 0, &on.queue)
                : StatusCode::kSuccess;
    if (status != StatusCode::kSuccess) return status;
    return clblast::Gemm(row_major, Transpose::kNo, Transpose::kNo, features, places, depth, 1.0F,
                         on.b, 0, depth, unfolds ? on.scratch : on.a, 0, places, 0.0F, on.result, 0,
                         places, &on.queue);
  };
  return {fmt::format("conv {0}x{0}/{1}, {2} to {3} channels, {4}x{4}", size, stride, channels,
                      features, side),
          {1, channels, side, side},
          {features, channels, size, size},
          [=](const Tensor& a, const Tensor& b) {
            return conv(a, b, Window::filled(2, {size, stride, 1, pad, pad}));
          },
          depth,
          {{"Convgemm", fused}, {unfolds ? "Im2col, Gemm" : "Gemm", unfolded}},
          depth * places};
}

Array random_array(const Shape& shape) {
  static std::mt19937 random(1);
  const Array array = Array::uninitialized(DType::f32, shape);
  std::ranges::generate(array.values<float>(),
                        [] { return std::uniform_real_distribution<float>(-1, 1)(random); });
  return array;
}

/// After one call that compiles.
double median_seconds(const std::function<void()>& call) {
  constexpr double patience = 0.15;
  call();
  std::vector<double> laps;
  Stopwatch stopwatch;
  double spent = 0;
  while (spent < patience || laps.size() < 3) {
    call();
    spent += laps.emplace_back(stopwatch.lap());
  }
  std::ranges::sort(laps);
  return laps[laps.size() / 2];
}

/// CLBlast works in the context of Tercel's buffers, and so on the same device and memory.
class Bench {
 public:
  explicit Bench(gpu::Device& device) : device_(device) {
    cl_context context = nullptr;
    cl_device_id id = nullptr;
    clGetMemObjectInfo(buffer_of(uploaded(random_array({1}))), CL_MEM_CONTEXT, sizeof(cl_context),
                       static_cast<void*>(&context), nullptr);
    clGetContextInfo(context, CL_CONTEXT_DEVICES, sizeof(cl_device_id), static_cast<void*>(&id),
                     nullptr);
    queue_ = clCreateCommandQueue(context, id, 0, nullptr);
    require(queue_ != nullptr, "OpenCL gives no queue");
  }

  void compare(const Job& job) {
    const Array a = random_array(job.a);
    const Array b = random_array(job.b);
    const std::vector<Array> inputs{uploaded(a), uploaded(b)};
    const Tensor x = data(a);
    const Tensor y = data(b);
    const Tensor of_inputs = job.build(x, y);
    const Array ours = uploaded(random_array(of_inputs.shape()));
    const Array theirs = uploaded(random_array(of_inputs.shape()));
    const Array scratch = device_.make_array(DType::f32, {job.scratch_floats});

    Operands operands{queue_, buffer_of(inputs[0]), buffer_of(inputs[1]), buffer_of(theirs),
                      buffer_of(scratch)};
    std::pair<double, const char*> best{HUGE_VAL, ""};
    for (const auto& [name, routine] : job.routines) {
      const double seconds = median_seconds([&] {
        require(routine(operands) == StatusCode::kSuccess && clFinish(queue_) == CL_SUCCESS,
                "CLBlast's {} failed", name);
      });
      if (seconds < best.first) best = {seconds, name};
    }

    const auto time = [&](const Tensor& result) {
      const Graph graph({result});
      const auto plan = gpu::make_gpu_backend(device_, {})->compile(graph);
      std::vector<Array> given;
      for (const Tensor& input : graph.inputs()) given.push_back(inputs[same(input, x) ? 0 : 1]);
      const double seconds = median_seconds([&] { plan->run(given, {&ours, 1}, {}); });
      // Sums of that many products of numbers below 1 are of about the size of its root.
      const auto agree = [&](double p, double q) {
        return std::abs(p - q) < 1e-4 * std::sqrt(job.depth);
      };
      require(std::ranges::equal(ours.on_host().to_doubles(), theirs.on_host().to_doubles(), agree),
              "the results of {} differ", job.name);
      return seconds;
    };
    const double with_input = time(of_inputs);
    const double with_constant = time(job.build(x, constant(b)));
    fmt::print("| {} | {} | {:.3f} | {:.3f} | {:.1f}x | {:.3f} | {:.1f}x | {:.0f} |\n", job.name,
               best.second, best.first * 1e3, with_input * 1e3, best.first / with_input,
               with_constant * 1e3, best.first / with_constant,
               2e-9 * static_cast<double>(ours.size() * job.depth) / with_constant);
    std::fflush(stdout);
  }

 private:
  Array uploaded(const Array& array) const {
    Array copy = device_.make_array(array.dtype(), array.shape());
    device_.write(*device_.address_of(copy), array.bytes());
    return copy;
  }

  cl_mem buffer_of(const Array& array) const {
    return std::bit_cast<cl_mem>(device_.address_of(array)->handle);
  }

  gpu::Device& device_;
  cl_command_queue queue_;
};

}  // namespace

int main(int argc, char** argv) try {
  const std::string name = argc > 1 ? argv[1] : "opencl";
  require(name.starts_with("opencl"),
          "usage: tercel-opencl [OPENCL-DEVICE [PART-OF-A-JOB'S-NAME]]");
  gpu::Device& device = *gpu::device_named(name);
  Bench bench(device);
  fmt::print("{}: {}\n\n", device.name(), device.description());
  fmt::print(
      "| Job | CLBlast's routine | CLBlast, ms | Two inputs, ms | Gain | Constant weights, ms | "
      "Gain | GFLOP/s |\n"
      "|---|---|--:|--:|--:|--:|--:|--:|\n");
  for (const Job& job :
       {product(16, 16, 16), product(64, 64, 64), product(256, 256, 256), product(1024, 1024, 1024),
        product(197, 384, 1152), product(128, 1536, 384, true), product(16, 384, 1536),
        product(4096, 64, 10), product(1, 512, 512), product(1, 4096, 4096),
        product(1, 2048, 1000, true), products(12, 128, 64, 128), convolution(8, 16, 8, 3, 1),
        convolution(3, 224, 64, 7, 2), convolution(64, 56, 64, 3, 1),
        convolution(128, 28, 256, 3, 2), convolution(512, 7, 512, 3, 1),
        convolution(64, 56, 256, 1, 1), convolution(1024, 14, 256, 1, 1)}) {
    if (argc < 3 || job.name.find(argv[2]) != std::string::npos) bench.compare(job);
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
