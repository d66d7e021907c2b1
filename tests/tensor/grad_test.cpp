#include "support/tensors.h"

namespace tercel {
namespace {

TEST(Grad, HasHigherOrdersSeedsAndNoTensorWithoutAPath) {
  const Tensor x = floats({2, 3});
  const Tensor y = x * x * x;
  const Tensor first = grad(y, x);
  const Tensor second = grad(first, x);
  EXPECT_EQ(read(grad(second, x)), (Doubles{6, 6}));
  EXPECT_EQ(read(second), (Doubles{12, 18}));
  EXPECT_EQ(read(grad(y, x, floats({1, -1}))), (Doubles{12, -27}));
  EXPECT_EQ(read(grad(detach(x * x) * x, x)), (Doubles{4, 9}));
  EXPECT_FALSE(grad(y, floats({2, 3})));
  EXPECT_FALSE(grad(cast(cast(x, DType::i32), DType::f32), x));
  EXPECT_REFUSAL(bad_input, "seed", grad(y, x, floats({1})));
  EXPECT_REFUSAL(bad_input, "floats", grad(less(x, 1), x));
}

TEST(Grad, TellsEqualSourcesApart) {
  const Tensor x = floats({1});
  const std::vector sources{x * 2,
                            x * 2,
                            ones(DType::f32, {1}),
                            ones(DType::f32, {1}),
                            constant(float_list({1})),
                            constant(float_list({1}))};
  Tensor y = x;
  for (size_t index = 0; index < sources.size(); ++index) y = y + sources[index] * (index + 3);
  const std::vector<Tensor> gradients = grad(y, sources);
  for (size_t index = 0; index < sources.size(); ++index) {
    EXPECT_EQ(read(gradients[index]), Doubles{index + 3.0});
  }
}

TEST(Grad, FindsSourcesThatTheBuilderCouldSkip) {
  const Tensor x = reshape(floats({1, 2, 3, 4}), {2, 2});
  const std::vector<std::function<Tensor(const Tensor&)>> views{
      [](auto& t) { return cast(t, DType::f32); },
      [](auto& t) { return reshape(t, {2, 2}); },
      [](auto& t) { return reshape(t, t.rank() == 2 ? Shape{4} : Shape{2, 2}); },
      [](auto& t) { return matrix_transpose(t); },
      [](auto& t) { return broadcast_to(t, {2, 2}); },
      [](auto& t) { return slice(t, 0, 0, 2); },
      [](auto& t) { return concat(std::vector{t}, 0); },
      [](auto& t) { return pad(t, {0, 0}, {0, 0}, 0); },
      [](auto& t) { return sum(t, {}, true); }};
  for (const auto& view : views) {
    const Tensor middle = view(x);
    const std::vector<Tensor> gradients = grad(view(middle) * 3 + x * 2, std::vector{middle, x});
    EXPECT_EQ(read(gradients[0]), Doubles(4, 3));
    EXPECT_EQ(read(gradients[1]), Doubles(4, 5));
  }
  const Tensor merged = reshape(data(float_list({1, 2})), {2, 1});
  EXPECT_REFUSAL(bad_input, "merged", grad(reshape(merged, {1, 2}), merged));
}

TEST(Grad, RefusesOnlyWhereDroppedHistoryLedToTheSource) {
  const Tensor x = floats({1});
  const Tensor other = floats({5});
  Tensor y = x * 2;
  compute(std::vector{y, other + 1});
  for (int round = 0; round < 100; ++round) compute(y = y + 1);
  EXPECT_REFUSAL(bad_input, "record()", grad(y * other, x));
  EXPECT_REFUSAL(bad_input, "record()", grad(y * x, x));
  EXPECT_EQ(read(grad(y * other, other)), Doubles{102});
  EXPECT_EQ(read(grad(y * other, y)), Doubles{5});
  EXPECT_EQ(read(grad(detach(y) * x, x)), Doubles{102});
}

TEST(Grad, RefusesForEachOfManyAncestors) {
  std::vector<Tensor> terms{constant(float_list({1})), data(float_list({1}))};
  while (terms.size() < 100) terms.push_back(floats({1}));
  Tensor total;
  {
    const ModeScope recording = record();
    total = terms[0] * 2 + terms[2];
    compute(total);
  }
  for (size_t index = 1; index < terms.size(); ++index) total = total + terms[index];
  compute(total);
  for (const Tensor& term : terms) EXPECT_REFUSAL(bad_input, "dropped", grad(total, term));
}

TEST(Grad, FollowsRecordedHistoryThatIsComputed) {
  const Tensor x = floats({3});
  const ModeScope scope({.eager = true, .record = true});
  const Tensor y = x * x * x;
  EXPECT_TRUE(is_computed(y));
  EXPECT_EQ(read(grad(grad(y, x), x)), Doubles{18});
}

TEST(Grad, GivesAJacobianRowByRow) {
  const Tensor x = floats({0, 0, 0});
  const Tensor y = exp(x * 2);
  for (int row = 0; row < 3; ++row) {
    Doubles expected(3);
    expected[row] = 2;
    EXPECT_EQ(read(grad(y, x, reshape(eye(DType::f32, 1, 3, row), {3}))), expected);
  }
}

TEST(Grad, ServesDescentHoweverItIsRead) {
  enum class Reads : uint8_t { nothing, loss, gradients, parameters };
  using enum Reads;
  for (const Reads reads : {nothing, loss, gradients, parameters}) {
    const Tensor target = floats({3});
    std::vector<Tensor> weights{constant(float_list({0}))};
    while (weights.size() < 24) weights.push_back(floats({0}));
    for (int step = 0; step < 60; ++step) {
      Tensor total = target * 0;
      for (const Tensor& w : weights) total = total + (w - target) * (w - target);
      const std::vector<Tensor> slopes = grad(total, weights);
      if (reads == loss) compute(total);
      if (reads == gradients) compute(slopes);
      for (size_t i = 0; i < weights.size(); ++i) weights[i] = weights[i] - 0.25 * slopes[i];
      if (reads == parameters) compute(weights);
    }
    for (const Tensor& w : weights) EXPECT_NEAR(read(w)[0], 3, 1e-6);
  }
}

TEST(Grad, ServesStepsThatAreEachNearTheLimitOfPendingWork) {
  Tensor w = floats({0});
  for (int step = 0; step < 4; ++step) {
    Tensor y = w;
    for (int layer = 0; layer < 3600; ++layer) y = y * 1;
    w = w + grad(y, w);
  }
  EXPECT_EQ(read(w), Doubles{4});
}

TEST(Grad, ReusesItsPlanAsAFactorOfTheLossChanges) {
  const Tensor x = floats({1, 2});
  const int64_t plans = tensor_stats().plans_made;
  for (int factor = 2; factor < 12; ++factor) {
    EXPECT_EQ(read(grad(sum(x * x, {0}) * factor, x)), (Doubles{2.0 * factor, 4.0 * factor}));
  }
  EXPECT_LE(tensor_stats().plans_made - plans, 2);
}

TEST(Grad, BuildsAModelOverPlaceholders) {
  const Tensor x = placeholder(DType::f32, {2});
  const Model model({{"x", x}}, {{"dx", grad(x * x * detach(x), x)}});
  EXPECT_EQ(first_output(model, {{"x", float_list({1, 3})}}), (Doubles{2, 18}));
}

}  // namespace
}  // namespace tercel
