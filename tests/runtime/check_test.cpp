#include "tercel/check.h"

#include <gtest/gtest.h>

#include <random>

#include "runtime/check/suspect.h"
#include "support/onnx_writer.h"
#include "support/sessions.h"
#include "tercel/functions.h"

namespace tercel {
namespace {

using namespace onnx_writer;

/// Gives a replacement for a node, or none.
using Change = std::function<Tensor(const Tensor&)>;

/// The CPU backend, with one more rule before its own, and with a fault in a kernel after them.
class FaultyBackend final : public Backend {
 public:
  FaultyBackend(RewriteOptions options, Change rule, Change fault)
      : options_(std::move(options)), rule_(std::move(rule)), fault_(std::move(fault)) {}

  std::shared_ptr<const Plan> compile(const Graph& graph) const override {
    RewriteOptions options = options_;
    const Graph rewritten = transform(graph, [&](const Tensor& x, int) {
      Tensor changed = rule_ && options.most_rewrites > 0 ? rule_(x) : Tensor();
      if (!changed) return x;
      --options.most_rewrites;
      if (options.on_rewrite) options.on_rewrite("planted_rule", x, changed);
      return changed;
    });
    const Graph faulty = transform(optimize(rewritten, options), [&](const Tensor& x, int) {
      const Tensor changed = fault_ ? fault_(x) : Tensor();
      return changed ? changed : x;
    });
    return make_cpu_backend({.rewrites = {.most_rewrites = 0}})->compile(faulty);
  }

 private:
  RewriteOptions options_;
  Change rule_;
  Change fault_;
};

Array noise(const Shape& shape, unsigned seed = 0, float scale = 1) {
  std::mt19937 random(seed);
  std::normal_distribution<float> normal(0, scale);
  Array array = Array::uninitialized(DType::f32, shape);
  for (float& element : array.values<float>()) element = normal(random);
  return array;
}

CheckResult check_with(const Model& model, const Change& rule, const Change& fault = {},
                       const Array& x = noise({4, 8})) {
  const auto make = [&](const RewriteOptions& options) {
    return std::make_shared<FaultyBackend>(options, rule, fault);
  };
  return check_backend(model, {{"x", x}}, {make});
}

Bytes named(const std::string& op_type, const Names& inputs, const std::string& result) {
  return node(op_type, inputs, {result}, bytes_field(3, "/" + result));
}

const Bytes x_in = input("x", float32, {"rows", "8"});

/// A rule of Tercel's own drops its product with 1.
Model two_branches() {
  return load_graph(x_in + weight("one", {}, {1}) + named("Mul", {"x", "one"}, "same") +
                    named("Sin", {"same"}, "wave") + named("Neg", {"wave"}, "negated") +
                    named("Exp", {"negated"}, "decay") + named("Tanh", {"x"}, "squashed") +
                    named("Add", {"decay", "squashed"}, "sum") + named("Cos", {"sum"}, "y") +
                    output("y"));
}

Tensor exp_without_negation(const Tensor& x) {
  const bool matches = is(x, UnaryFunction::exp) && is(input_of(x), UnaryFunction::negative);
  return matches ? exp(input_of(input_of(x))) : Tensor();
}

Change scaling(UnaryFunction function, double factor) {
  return [=](const Tensor& x) { return is(x, function) ? x * factor : Tensor(); };
}

TEST(Check, PassesARightBackend) {
  const CheckResult result = check(two_branches());
  EXPECT_FALSE(result.difference);
  EXPECT_EQ(result.plan_runs, 1);
  EXPECT_LT(result.largest_error, 1e-5);
}

TEST(Check, NamesTheNodeAndTheRuleThatIsWrong) {
  const CheckResult result = check_with(two_branches(), exp_without_negation, {},
                                        float_list({0, 0, 0, 0, 0, -1, 0, 0}).reshaped({1, 8}));
  ASSERT_TRUE(result.difference);
  EXPECT_EQ(result.difference->position, Shape({0, 5}));
  EXPECT_NEAR(result.difference->expected, std::exp(std::sin(1)), 1e-6);
  EXPECT_NEAR(result.difference->actual, std::exp(-std::sin(1)), 1e-6);
  EXPECT_EQ(result.difference->kernel, "");
  const std::string text = describe(result);
  EXPECT_TRUE(text.starts_with("The first node that differs is \"/decay\" (Exp).\n")) << text;
  EXPECT_TRUE(text.ends_with("The rewrite rule planted_rule is responsible.")) << text;
}

TEST(Check, NamesTheKernelIfNoRewriteIsResponsible) {
  const CheckResult result = check_with(two_branches(), {}, scaling(UnaryFunction::tanh, 1.001));
  ASSERT_TRUE(result.difference);
  EXPECT_EQ(result.difference->node, "/squashed");
  EXPECT_EQ(result.difference->rule, "");
  EXPECT_TRUE(result.difference->kernel.starts_with("elementwise")) << result.difference->kernel;
}

TEST(Check, TellsARightRuleFromTheWrongKernelThatItBringsIn) {
  const Model model =
      load_graph(x_in + weight("one", {}, {1}) + named("Mul", {"x", "one"}, "same") +
                 named("Sigmoid", {"same"}, "gate") + named("Mul", {"same", "gate"}, "gated") +
                 named("Mul", {"gated", "one"}, "y") + output("y"));
  const CheckResult result = check_with(model, {}, scaling(UnaryFunction::silu, 1.01));
  ASSERT_TRUE(result.difference);
  EXPECT_EQ(result.difference->node, "/gated");
  EXPECT_EQ(result.difference->rule, "fuse_gated_activation");
  EXPECT_NE(result.difference->kernel.find("silu"), std::string::npos) << result.difference->kernel;
}

TEST(Check, LooksInsideLoopsAndPastShapesThatValuesDecide) {
  const Bytes body = input("round", int64, {}) + input("go", boolean, {}) +
                     input("state", float32, {"n"}) + named("Neg", {"state"}, "negated") +
                     named("Exp", {"negated"}, "next") + output("go") + output("next");
  const Model model = load_graph(
      x_in + weight("zero", {}, {0}) + named("Greater", {"x", "zero"}, "positive") +
      named("NonZero", {"positive"}, "where") + named("Transpose", {"where"}, "indices") +
      named("GatherND", {"x", "indices"}, "picked") +
      initializer("rounds", int64, {}, bytes_field(9, raw<int64_t>({5}))) +
      node("Loop", {"rounds", "", "picked"}, {"y"}, attribute("body", 5, bytes_field(6, body))) +
      output("y"));
  const CheckResult right = check_with(model, {});
  EXPECT_FALSE(right.difference);
  EXPECT_GE(right.plan_runs, 2);

  const CheckResult wrong = check_with(model, exp_without_negation);
  ASSERT_TRUE(wrong.difference);
  EXPECT_EQ(wrong.difference->node, "/next");
  EXPECT_EQ(wrong.difference->rule, "planted_rule");
}

/// Layers that magnify an error some thousand times, and then one that rounds.
Model ill_conditioned(const std::function<Tensor(const Tensor&)>& last) {
  const Tensor x = placeholder(DType::f32, {64, 32});
  Tensor y = x;
  for (unsigned layer = 0; layer < 12; ++layer)
    y = sin(matmul(y, constant(noise({32, 32}, layer, 0.45F))));
  return Model({{"x", x}}, {{"y", last(y)}});
}

TEST(Check, AcceptsRoundingHoweverMuchAModelMagnifiesIt) {
  const NamedValues inputs{{"x", noise({64, 32})}};
  const CheckResult smooth = check(ill_conditioned(std::identity()), inputs);
  EXPECT_FALSE(smooth.difference) << describe(smooth);
  EXPECT_GT(smooth.largest_error, 1e-4);

  const auto steps = [](const Tensor& y) { return cast(floor(y * 1000.0), DType::i32); };
  const CheckResult stepped = check(ill_conditioned(steps), inputs);
  EXPECT_FALSE(stepped.difference) << describe(stepped);
}

TEST(Check, FindsOneWrongElementAndANaN) {
  const Model model = load_graph(x_in + named("Sin", {"x"}, "y") + output("y"));
  for (const float error : {0.01F, NAN}) {
    const Array errors = Array::zeros(DType::f32, {5000, 8});
    errors.values<float>()[8 * 4321 + 7] = error;
    const auto fault = [&](const Tensor& x) {
      return is(x, UnaryFunction::sin) ? x + constant(errors) : Tensor();
    };
    const CheckResult result = check_with(model, {}, fault, noise({5000, 8}));
    ASSERT_TRUE(result.difference);
    EXPECT_EQ(result.difference->position, Shape({4321, 7}));
  }
}

}  // namespace
}  // namespace tercel
