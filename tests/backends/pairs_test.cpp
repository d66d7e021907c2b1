// Products by Winograd's pairs, whose additions could round a small operand away.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "backends/case.h"
#include "reference/reference.h"

namespace tercel::testing {
namespace {

const std::string paired = "avx512-pairs";
const std::string plain = "avx512-bf16";

constexpr int64_t rows = 60;
constexpr int64_t depth = 400;
constexpr int64_t columns = 256;

using Element = std::function<double(int64_t row, int64_t column)>;

Array matrix(int64_t height, int64_t width, const Element& element) {
  const Array array = Array::uninitialized(DType::f32, {height, width});
  for (int64_t i = 0; i < height * width; ++i)
    array.values<float>()[i] = static_cast<float>(element(i / width, i % width));
  return array;
}

Array run(const Tensor& x, const std::string& instruction_set, int threads = 1) {
  const Graph graph({x});
  return run_plan(*make_cpu_backend({threads, instruction_set})->compile(graph), graph)[0];
}

/// Each result's error, in roundings of the length of its vector of terms.
struct Errors {
  double typical = 0;
  double worst = 0;

  Errors(const Array& a, const Array& b, const std::string& instruction_set) {
    const Tensor wide_a = cast(data(a), DType::f64);
    const Tensor wide_b = cast(data(b), DType::f64);
    const Tensor actual = data(run(matmul(data(a), constant(b)), instruction_set));
    const Tensor length = sqrt(matmul(wide_a * wide_a, wide_b * wide_b)) + 1e-300;
    const Tensor errors = abs(cast(actual, DType::f64) - matmul(wide_a, wide_b)) / length * 0x1p24;
    for (const double error : reference::evaluate(errors).to_doubles()) {
      typical += error / static_cast<double>(errors.size());
      worst = std::max(worst, error);
    }
  }
};

class Pairs : public ::testing::Test {
 protected:
  void SetUp() override {
    if (std::ranges::count(cpu_instruction_sets(), paired) == 0) GTEST_SKIP() << "no " << paired;
  }

  double normal() { return normal_(random_); }
  Element normals() {
    return [this](int64_t, int64_t) { return normal(); };
  }
  /// Factors that span some ten powers of ten.
  std::vector<double> scales(int64_t count) {
    std::vector<double> factors(count);
    for (double& factor : factors) factor = std::exp(4 * normal());
    return factors;
  }

  static void expect_right_by_pairs(const Tensor& y, int threads) {
    const Array actual = run(y, paired, threads);
    EXPECT_EQ(difference(actual, reference::evaluate(y)), "");
    EXPECT_NE(actual.to_doubles(), run(y, plain, threads).to_doubles()) << "it took no pairs";
  }

  Source s;

 private:
  std::mt19937 random_{1};
  std::normal_distribution<double> normal_;
};

TEST_F(Pairs, MatchTheReferenceAtEveryRemainder) {
  for (int64_t i = 0; i < 20; ++i) {
    const int64_t length = std::array{143, 144, 145, 146, 289, 431, 100}[i % 7];
    const DType stored = std::array{DType::f32, DType::f16, DType::bf16}[i % 3];
    const Tensor weights = constant(s.array({length, 400 + 7 * i}, stored));
    SCOPED_TRACE(i);
    expect_right_by_pairs(matmul(s.input({81 + i, length}), cast(weights, DType::f32)),
                          1 + static_cast<int>(i % 2));
  }
}

TEST_F(Pairs, ServeConvolutionsAndEveryEpilogue) {
  const auto layer = [&] {
    return conv(s.image({1, 23, 19, 17}), s.weight({150, 23, 3, 3}), square(3, 2, 0));
  };
  for (const Tensor& y : with_epilogues(s, layer, {150, 1, 1})) expect_right_by_pairs(y, 1);
  expect_right_by_pairs(conv(s.image({2, 40, 41, 41}), s.weight({192, 40, 3, 3}), square(3, 2, 1)),
                        2);
}

TEST_F(Pairs, RoundAboutAsMuchAsPlainSums) {
  const std::vector<double> by_row = scales(rows);
  const std::vector<double> by_step = scales(depth);
  const std::vector<double> by_column = scales(columns);
  const std::vector<std::tuple<const char*, Element, Element>> operands{
      {"normal", normals(), normals()},
      {"positive inputs", [&](auto, auto) { return 5 + normal(); }, normals()},
      {"sparse inputs", [&](auto, auto) { return std::max(normal() - 1, 0.0); }, normals()},
      {"uneven rows and columns", [&](auto i, auto) { return normal() * by_row[i]; },
       [&](auto, auto j) { return normal() * by_column[j]; }},
      {"features in any units", [&](auto, auto k) { return normal() * by_step[k]; },
       [&](auto k, auto) { return normal() / by_step[k]; }},
      {"a huge input without weights", [&](auto, auto k) { return k == 7 ? 1e30 : normal(); },
       [&](auto k, auto) { return k == 7 ? 0 : normal(); }},
      {"zero rows and columns", [&](auto i, auto) { return i % 7 == 0 ? 0 : normal(); },
       [&](auto, auto j) { return j % 9 == 0 ? 0 : normal(); }}};
  for (const auto& [name, inputs, weights] : operands) {
    const Array a = matrix(rows, depth, inputs);
    const Array b = matrix(depth, columns, weights);
    const Errors ours(a, b, paired);
    const Errors theirs(a, b, plain);
    EXPECT_NE(ours.typical, theirs.typical) << name << " took no pairs";
    EXPECT_LT(ours.typical, 2 * theirs.typical) << name;
    EXPECT_LT(ours.worst, 2 * theirs.worst) << name;
  }
}

TEST_F(Pairs, AreNotUsedWhereSmallTermsWouldBeLost) {
  const std::vector<double> by_step = scales(depth);
  const Element spectrum = [&](auto, auto k) { return std::abs(normal()) * by_step[k]; };
  const std::vector<std::tuple<const char*, Element, Element>> operands{
      {"a selection", spectrum, [](auto k, auto j) { return k == j ? 0.3 : 0; }},
      {"a bank of filters", spectrum,
       [](auto k, auto j) { return std::exp(-std::abs(static_cast<double>(k - j))); }},
      {"a mask", spectrum, [&](auto k, auto j) { return k <= j ? normal() : 0; }},
      {"one column that passes an input on", spectrum,
       [&](auto k, auto j) { return j != 5 || k == 9 ? normal() : 0; }},
      {"one-hot rows", [](auto i, auto k) { return i == k ? 1 : 0; }, normals()},
      {"a huge input with one zero weight", [&](auto, auto k) { return k == 7 ? 1e10 : normal(); },
       [&](auto k, auto j) { return k == 7 && j == 3 ? 0 : normal(); }},
      {"tiny inputs", [&](auto, auto) { return normal() * 1e-25; }, normals()},
      {"huge inputs", [&](auto, auto) { return normal() * 1e25; }, normals()},
      {"huge weights", normals(), [&](auto, auto) { return normal() * 1e30; }}};
  for (const auto& [name, inputs, weights] : operands) {
    const Array a = matrix(rows, depth, inputs);
    const Array b = matrix(depth, columns, weights);
    EXPECT_EQ(Errors(a, b, paired).worst, Errors(a, b, plain).worst) << name;
  }
}

TEST_F(Pairs, LeaveWholeNumbersExact) {
  const Array a = matrix(rows, depth, [&](auto, auto) { return s.between(0, 4000); });
  const Array b = matrix(depth, columns, [&](auto, auto) { return s.between(1, 9); });
  EXPECT_EQ(Errors(a, b, paired).worst, 0);
}

TEST_F(Pairs, PassOnInfinityAndNaN) {
  const Tensor poisoned_weights = constant(reference::evaluate(s.poisoned({depth, columns})));
  for (const Tensor& y : {matmul(s.poisoned({rows, depth}), s.weight({depth, columns})),
                          matmul(s.input({rows, depth}), poisoned_weights)}) {
    EXPECT_EQ(difference(run(y, paired), reference::evaluate(y)), "");
  }
}

}  // namespace
}  // namespace tercel::testing
