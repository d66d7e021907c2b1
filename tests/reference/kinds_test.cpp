#include <gtest/gtest.h>

#include <cmath>
#include <numbers>

#include "reference/values.h"
#include "tercel/error.h"

namespace tercel::by_hand {
namespace {

Tensor indices(const Values& list) { return typed(DType::i64, {std::ssize(list)}, list); }

void expect_near(const Tensor& x, const Values& expected) {
  const Values actual = values(x);
  ASSERT_EQ(actual.size(), expected.size());
  for (size_t i = 0; i < actual.size(); ++i) EXPECT_NEAR(actual[i], expected[i], 1e-6) << i;
}

TEST(ReferenceMovement, MovesElementsOfEverySize) {
  for (const DType dtype : numeric_types()) {
    SCOPED_TRACE(name_of(dtype));
    const Tensor x = counting({2, 3}, dtype);
    EXPECT_EQ(values(matrix_transpose(x)), (Values{0, 3, 1, 4, 2, 5}));
    EXPECT_EQ(values(slice(x, 1, 2, 2, -2)), (Values{2, 0, 5, 3}));
    EXPECT_EQ(values(broadcast_to(slice(x, 1, 1, 1), {2, 2})), (Values{1, 1, 4, 4}));
    EXPECT_EQ(values(concat(std::array{slice(x, 1, 2, 1), x}, 1)),
              (Values{2, 0, 1, 2, 5, 3, 4, 5}));
    EXPECT_EQ(values(pad(x, {1, -1}, {0, 1}, 9)), (Values{9, 9, 9, 1, 2, 9, 4, 5, 9}));
    EXPECT_EQ(values(take(x, indices({-1, 0}), 1)), (Values{2, 0, 5, 3}));
  }
}

TEST(ReferenceMovement, RefusesIndicesOutOfRange) {
  const Tensor x = counting({3});
  EXPECT_THROW(values(take(x, indices({3}), 0)), Error);
  EXPECT_THROW(values(take(x, indices({-4}), 0)), Error);
  EXPECT_THROW(values(scatter(x, indices({3}), counting({1}))), Error);
}

TEST(ReferenceMovement, ScattersInOrder) {
  const Tensor x = counting({3});
  const Tensor at = indices({2, 0, -1});
  const Tensor updates = floats({3}, {7, -1, 5});
  EXPECT_EQ(values(scatter(x, at, updates)), (Values{-1, 1, 5}));
  EXPECT_EQ(values(scatter(x, at, updates, Merge::add)), (Values{-1, 1, 14}));
  EXPECT_EQ(values(scatter(x, at, updates, Merge::maximum)), (Values{0, 1, 7}));
}

TEST(ReferenceReductions, SortsStablyWithNanLast) {
  const Tensor x = floats({5}, {2, nan, 1, 2, 1});
  EXPECT_EQ(integers(argsort(x, 0, 5)), (Longs{2, 4, 0, 3, 1}));
  EXPECT_EQ(integers(argsort(x, 0, 3, true)), (Longs{1, 0, 3}));
  EXPECT_EQ(integers(argsort(floats({2, 2}, {1, 4, 3, 2}), 0, 1)), (Longs{0, 1}));
}

TEST(ReferenceReductions, ReducesEveryNumericType) {
  for (const DType dtype : numeric_types()) {
    SCOPED_TRACE(name_of(dtype));
    const Tensor x = counting({2, 2, 2}, dtype);
    EXPECT_EQ(values(sum(x, {0, 2})), (Values{10, 18}));
    EXPECT_EQ(values(prod(x, {1})), (Values{0, 3, 24, 35}));
    EXPECT_EQ(values(mean(x, {0})), (Values{2, 3, 4, 5}));
    EXPECT_EQ(values(max(x, {2}) - min(x, {0})), (Values{1, 2, 3, 4}));
    EXPECT_EQ(values(cumulative_sum(x, 1)), (Values{0, 1, 2, 4, 4, 5, 10, 12}));
  }
}

TEST(ReferenceReductions, EmptyOnesGiveTheirIdentity) {
  EXPECT_EQ(values(sum(counting({0}), {0})), Values{0});
  EXPECT_EQ(values(prod(counting({0}), {0})), Values{1});
  EXPECT_EQ(values(max(counting({0}), {0})), Values{-infinity});
  EXPECT_EQ(values(min(counting({0}, DType::i8), {0})), Values{127});
  EXPECT_EQ(values(max(counting({0}, DType::boolean), {0})), Values{0});
  EXPECT_TRUE(std::isnan(values(mean(counting({0}), {0}))[0]));
}

TEST(ReferenceReductions, NanWinsWhereverItStands) {
  for (const Tensor& x : {floats({1, 1, 2}, {nan, 1}), floats({1, 1, 2}, {1, nan})}) {
    for (const Tensor& y : {max(x, {2}), min(x, {2}), max_pool(x, {{.size = 2}})}) {
      EXPECT_TRUE(std::isnan(values(y)[0]));
    }
  }
}

TEST(ReferenceContractions, AccumulateInDouble) {
  const Tensor x = floats({3}, {1e8, 1, -1e8});
  EXPECT_EQ(values(sum(x, {0})), Values{1});
  EXPECT_EQ(values(matmul(x, full(DType::f32, {3}, 1))), Values{1});
}

TEST(ReferenceContractions, MultipliesBroadcastBatches) {
  for (const DType dtype : numeric_types()) {
    EXPECT_EQ(values(matmul(counting({2, 1, 1, 2}, dtype), counting({2, 2, 2}, dtype))),
              (Values{2, 3, 6, 7, 6, 11, 26, 31}));
  }
  const Tensor hundreds = full(DType::u8, {2}, 100);
  EXPECT_EQ(values(matmul(hundreds, hundreds)), Values{20000 % 256});
}

TEST(ReferenceContractions, ConvolvesWithStrideDilationPaddingAndGroups) {
  const Window window{{.size = 2, .stride = 2, .dilation = 2, .pad_before = 1, .pad_after = 1}};
  EXPECT_EQ(values(conv(counting({1, 2, 4}), floats({2, 1, 2}, {1, 10, 100, 1}), window, 2)),
            (Values{10, 31, 5, 507}));
  EXPECT_EQ(values(conv(counting({2, 2, 2, 1}), counting({1, 2, 2, 1}), {{.size = 2}, {}})),
            (Values{14, 38}));
}

TEST(ReferenceContractions, PaddingNeverWinsAPool) {
  const Window window{{.size = 2, .pad_before = 1}, {.size = 2, .stride = 2}};
  const Tensor x = -counting({1, 1, 2, 2}, DType::i8) - 1;
  EXPECT_EQ(values(max_pool(x, window)), (Values{-1, -1}));
  EXPECT_EQ(values(sum_pool(x, window)), (Values{-3, -10}));
}

TEST(ReferenceFused, NormalizeRows) {
  expect_near(softmax(floats({2}, {0, std::log(3)}), 0), {0.25, 0.75});
  expect_near(log_softmax(floats({2}, {1000, 1000}), 0), {-std::numbers::ln2, -std::numbers::ln2});
  expect_near(layer_norm(floats({2}, {1e6, 1e6 + 6}), 1, 16), {-0.6, 0.6});
  expect_near(rms_norm(floats({2}, {1, 7}), 1, 0), {0.2, 1.4});
}

TEST(ReferenceFused, AttentionWeighsValues) {
  expect_near(attention(floats({1, 1}, {2}), floats({3, 1}, {0, std::log(3), 5}),
                        floats({3, 1}, {1, 2, 50}), 0.5, floats({3}, {0, 0, -infinity})),
              {1.75});
}

// With zero weights and inputs, every gate stands at a half and every candidate at zero.
TEST(ReferenceFused, RecurrentStatesDecay) {
  const auto zeros = [](const Shape& shape) { return full(DType::f32, shape, 0); };
  const Tensor one = floats({1, 1}, {1});
  const Recurrence result = lstm(zeros({2, 1, 4}), zeros({1, 4}), one, one);
  expect_near(result.sequence, {std::tanh(0.5) / 2, std::tanh(0.25) / 2});
  expect_near(result.cell, {0.25});
  expect_near(gru(zeros({2, 1, 3}), zeros({1, 3}), one, zeros({1}), true).sequence, {0.5, 0.25});
}

TEST(ReferenceEvaluate, BindsInputsAndRepeatsOutputs) {
  const Tensor x = placeholder(DType::f32, {2});
  const Tensor y = x + x;
  const Graph graph({x}, {y * x, y, y, x});
  const auto results = reference::evaluate(graph, std::array{Array::of<float>({2}, {1, 3})});
  EXPECT_EQ(results[0].to_doubles(), (Values{2, 18}));
  EXPECT_EQ(results[1].to_doubles(), (Values{2, 6}));
  EXPECT_EQ(results[2].to_doubles(), (Values{2, 6}));
  EXPECT_EQ(results[3].to_doubles(), (Values{1, 3}));
  EXPECT_THROW(reference::evaluate(graph, std::array{Array::zeros(DType::f32, {3})}), Error);
  EXPECT_THROW(reference::evaluate(y), Error);
}

}  // namespace
}  // namespace tercel::by_hand
