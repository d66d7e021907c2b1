#include "tercel/evaluate.h"

#include "support/refusals.h"
#include "support/sessions.h"
#include "tensor/evaluator.h"
#include "tercel/functions.h"

namespace tercel {
namespace {

TEST(Evaluate, ComputesSeveralTensorsIntoNewArrays) {
  const Array values = float_list({1, -2, 3});
  const Tensor x = data(values);
  const std::vector<Array> results = evaluate(std::vector{relu(x) * 2, sum(x, {0}), x});
  EXPECT_EQ(results[0].to_doubles(), (Doubles{2, 0, 6}));
  EXPECT_EQ(results[1].to_doubles(), Doubles{2});
  EXPECT_EQ(results[2].to_doubles(), values.to_doubles());
  EXPECT_NE(results[2].data(), values.data());
  EXPECT_EQ(evaluate(iota(3)).to_doubles(), (Doubles{0, 1, 2}));
}

TEST(Evaluate, RefusesWhatHasNoElements) {
  EXPECT_REFUSAL(bad_input, "placeholder", evaluate(placeholder(DType::f32, {2}) + 1));
  EXPECT_REFUSAL(bad_input, "missing", evaluate(Tensor()));
}

TEST(Evaluator, PlansEachStructureOnce) {
  Evaluator evaluator(make_reference_backend());
  const auto scaled = [&](const std::vector<float>& values, double factor) {
    return evaluator.evaluate(std::vector{data(float_list(values)) * factor})[0].to_doubles();
  };
  EXPECT_EQ(scaled({1, 2}, 2), (Doubles{2, 4}));
  EXPECT_EQ(scaled({3, 4}, 2), (Doubles{6, 8}));
  EXPECT_EQ(evaluator.plans_made(), 1);
  EXPECT_EQ(scaled({3, 4}, 3), (Doubles{9, 12}));
  EXPECT_EQ(scaled({5}, 3), Doubles{15});
  EXPECT_EQ(evaluator.plans_made(), 3);
}

}  // namespace
}  // namespace tercel
