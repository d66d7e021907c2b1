// What the CPU backend promises of its arithmetic.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "backends/case.h"
#include "graph/labels.h"
#include "reference/reference.h"

namespace tercel::testing {
namespace {

Array run(const Tensor& x, const CpuOptions& options, PlanReport* report = nullptr) {
  const Graph graph({x});
  const auto plan = make_cpu_backend(options)->compile(graph);
  if (report != nullptr) *report = plan->report();
  return run_plan(*plan, graph)[0];
}

/// Both signs of every magnitude that a float has, some 20 steps to each doubling.
Tensor all_magnitudes() {
  std::vector<float> values{0.0F, -0.0F};
  for (int step = -149 * 20; step < 128 * 20; ++step) {
    values.push_back(std::exp2(static_cast<float>(step) / 20));
    values.push_back(-values.back());
  }
  return data(Array::of({std::ssize(values)}, values));
}

TEST(Precision, FloatsThatFitSixteenBitsTakeHalfTheRoom) {
  Source s;
  const Tensor exact = s.weight({300, 256});
  for (const DType stored : {DType::f32, DType::f16, DType::bf16}) {
    const Tensor weights = constant(reference::evaluate(cast(cast(exact, stored), DType::f32)));
    for (const std::string& instruction_set : cpu_instruction_sets()) {
      for (const int64_t rows : {1, 20}) {
        const Tensor y = matmul(s.input({rows, 300}), weights);
        PlanReport report;
        EXPECT_EQ(difference(run(y, {2, instruction_set}, &report), reference::evaluate(y)), "");
        const bool narrows = stored != DType::f32 && (instruction_set.starts_with("avx") ||
                                                      instruction_set.starts_with("neon"));
        EXPECT_EQ(report.constant_bytes, weights.size() * (narrows ? 2 : 4));
      }
    }
  }
}

TEST(Precision, FunctionsAreRightToAFewUnitsInTheLastPlace) {
  struct Bound {
    Tensor (*function)(const Tensor&);
    double relative;
    double absolute;
  };
  constexpr double tiny = std::numeric_limits<float>::min();
  const Tensor x = all_magnitudes();
  for (const std::string& instruction_set : cpu_instruction_sets()) {
    for (const auto& [function, relative, absolute] :
         {Bound{exp, 3e-7, 3e-45},
          Bound{log, 5e-7, 0},
          Bound{tanh, 5e-7, tiny},
          Bound{erf, 6e-7, tiny},
          Bound{sin, 5e-7, 1e-7},
          Bound{cos, 5e-7, 1e-7},
          Bound{sigmoid, 6e-6, tiny},
          Bound{silu, 6e-6, 1e-35},
          Bound{gelu, 5e-7, 3e-7},
          Bound{gelu_tanh, 5e-7, 1e-7},
          Bound{hard_swish, 5e-7, 1e-7},
          Bound{sqrt, 0, 0},
          Bound{log1p, 5e-7, 0},
          Bound{expm1, 5e-7, 0},
          Bound{asin, 5e-7, 0},
          Bound{acos, 5e-7, 0},
          Bound{atan, 5e-7, 0},
          Bound{[](const Tensor& x) { return pow(x, 0.75); }, 1.2e-7, 2e-45},
          Bound{[](const Tensor& x) { return pow(x, -5); }, 1.2e-7, 2e-45},
          Bound{floor, 0, 0},
          Bound{ceil, 0, 0},
          Bound{round, 0, 0}}) {
      const Tensor y = function(x);
      const std::vector<double> want = reference::evaluate(y).to_doubles();
      const std::vector<double> got = run(y, {1, instruction_set}).to_doubles();
      for (size_t i = 0; i < want.size(); ++i) {
        if (got[i] == want[i] || (std::isnan(got[i]) && std::isnan(want[i]))) continue;
        ASSERT_NEAR(got[i], want[i], relative * std::abs(want[i]) + absolute)
            << operation_name(y) << " of " << reference::evaluate(x).to_doubles()[i] << " on "
            << instruction_set;
      }
    }
  }
}

TEST(Precision, LongSumsDoNotDrift) {
  const Array tenths = Array::uninitialized(DType::f32, {1'000'003, 2});
  std::ranges::fill(tenths.values<float>(), 0.1F);
  for (const Axes& axes : {Axes{0}, Axes{0, 1}}) {
    EXPECT_NEAR(run(mean(data(tenths), axes), {2}).to_doubles()[0], 0.1, 1e-6);
  }
}

TEST(Precision, Bf16RoundsOnlyTheOperandsOfProducts) {
  Source s;
  const auto rounded = [](const Tensor& x) { return cast(cast(x, DType::bf16), DType::f32); };
  for (const std::string& instruction_set : cpu_instruction_sets()) {
    const bool multiplies_bf16 =
        instruction_set == "avx512-bf16" || instruction_set == "avx512-pairs";
    for (const int64_t rows : {1, 2, 3, 16, 41}) {
      const Tensor a = rows > 3 ? s.poisoned({rows, 263}) : s.input({rows, 263});
      const Tensor b = s.weight({263, 277});
      const Tensor rest = s.input({rows, 277});
      PlanReport report;
      const Array actual = run(gelu(matmul(a, b) + rest), {3, instruction_set, {}, true}, &report);
      const bool narrows = rows <= 3 || multiplies_bf16;
      ASSERT_EQ(report.kernels.back().name, narrows ? "matmul_bf16" : "matmul");
      const Tensor product = narrows ? matmul(rounded(a), rounded(b)) : matmul(a, b);
      EXPECT_EQ(difference(actual, reference::evaluate(gelu(product + rest))), "")
          << instruction_set << rows;
    }
    const Tensor image = s.image({2, 19, 23, 21});
    const Tensor weights = s.weight({75, 19, 3, 3});
    const auto narrowed = [&](const Tensor& x) { return multiplies_bf16 ? rounded(x) : x; };
    EXPECT_EQ(
        difference(run(conv(image, weights, square(3, 2, 1)), {2, instruction_set, {}, true}),
                   reference::evaluate(conv(narrowed(image), narrowed(weights), square(3, 2, 1)))),
        "");
  }
}

TEST(Precision, HalfPrecisionModelsKeepTheirWeightsNarrow) {
  Source s;
  const Tensor weights = constant(s.array({256, 128}, DType::f16));
  const Tensor y = softmax(tanh(matmul(s.input({5, 256}, DType::f16), weights) * 0.125), -1);
  PlanReport report;
  // The reference rounds at each node, and the backend once: they may differ by a few steps of f16.
  EXPECT_EQ(difference(run(y, {}, &report), reference::evaluate(y), 3 * 0x1p-10), "");
  EXPECT_LT(report.constant_bytes, byte_size(weights) + 1024);
}

TEST(Precision, HalfPrecisionRoundsBeforeComparisonsAndSteps) {
  const Tensor x = data(Array::scalar(DType::f16, 2048));
  const Tensor tiny = scalar(DType::f16, 0.25);
  EXPECT_EQ(run(equal(x + tiny, x), {}).to_doubles()[0], 1);
  EXPECT_EQ(run(ceil(x + tiny) - x, {}).to_doubles()[0], 0);
  EXPECT_EQ(run(cast(x + tiny, DType::f32), {}).to_doubles()[0], 2048);
}

TEST(Precision, TheCallersFloatingPointModeIsLeftAsItWas) {
  Source s;
  const Tensor tiny = data(Array::scalar(DType::f32, 1e-40));
  const Tensor zeros = matmul(s.input({4, 8}), s.weight({8, 8}) * 0);
  EXPECT_GT(run(abs(zeros) + tiny, {}).to_doubles()[0], 0);
  const volatile float smallest = std::numeric_limits<float>::denorm_min();
  EXPECT_GT(smallest * 2, 0);
}

}  // namespace
}  // namespace tercel::testing
