#include "runtime/executor.h"

#include "graph/graph.h"
#include "program/names.h"

#include "support/refusals.h"
#include "support/sessions.h"
#include "tensor/evaluator.h"
#include "tercel/functions.h"

namespace tercel {
namespace {

constexpr Operator add{"Add", +[](const Call& call) { return call.input(0) + call.input(1); }};
constexpr Operator negate{"Negate", +[](const Call& call) { return -call.input(0); }};
constexpr Operator row{"Row", +[](const Call& call) { return expand_dims(call.input(0), 0); }};
constexpr Operator largest{"Largest", +[](const Call& call) { return max(call.input(0), {0}); }};
constexpr Operator scale{
    "Scale", +[](const Call& call) { return call.input(0) * call.attribute<float>("factor"); }};
/// The first so many elements. It holds a tensor from before its read, as operators do.
constexpr Operator head{"Head", +[](const Call& call) {
                          const Tensor flat = reshape(call.input(0), {-1});
                          return slice(flat, 0, 0, call.integers(1).at(0));
                        }};

/// Counts the plans that it makes, and the negations in them.
class CountingBackend : public Backend {
 public:
  std::shared_ptr<const Plan> compile(const Graph& graph) const override {
    ++plans;
    for (const Tensor& x : graph.nodes()) negations += is(x, UnaryFunction::negative) ? 1 : 0;
    return make_reference_backend()->compile(graph);
  }

  mutable int plans = 0;
  mutable int negations = 0;
};

class ExecutorTest : public testing::Test {
 protected:
  void input(std::string_view name) { builder.add_input(names.find(name), {}); }

  void step(std::string_view output, const Operator& op,
            std::initializer_list<std::string_view> inputs,
            decltype(Step::attributes) attributes = {}) {
    Step step{.name = std::string(output),
              .operation = std::string(op.name),
              .implementation = &op,
              .outputs = {names.find(output)},
              .attributes = std::move(attributes)};
    for (const std::string_view name : inputs) step.inputs.push_back(names.find(name));
    builder.add_step(std::move(step));
  }

  /// Gives the value named "y".
  Doubles run(const LazyValues& inputs) {
    if (!executor) {
      builder.add_output(names.find("y"), {});
      program = std::move(builder).finish();
      executor = std::make_unique<Executor>(program, evaluator, 1, nullptr, default_cache_bytes, 0);
    }
    return std::get<Array>(executor->run(inputs)[0]).to_doubles();
  }

  ProgramBuilder builder{"test"};
  Names names{builder};
  Program program;
  std::shared_ptr<CountingBackend> backend = std::make_shared<CountingBackend>();
  Evaluator evaluator{backend};
  std::unique_ptr<Executor> executor;
};

Tensor many(float value) { return data(float_list(std::vector<float>(100, value))); }

TEST_F(ExecutorTest, OrdersStepsAndSkipsDeadOnes) {
  step("y", add, {"negated", "negated"});
  step("would fail", scale, {"x"});
  step("negated", negate, {"x"});
  input("x");
  EXPECT_EQ(run({data(float_list({1, 2}))}), (Doubles{-2, -4}));
}

TEST_F(ExecutorTest, DropsAValueAfterItsLastUse) {
  input("x");
  step("a", negate, {"x"});
  step("y", add, {"a", "x"});
  builder.add_output(names.find("y"), {});
  const std::vector<Slot> expected{names.find("a"), names.find("x")};
  program = std::move(builder).finish();
  EXPECT_TRUE(program.body.steps[0].last_uses.empty());
  EXPECT_EQ(program.body.steps[1].last_uses, expected);
}

TEST_F(ExecutorTest, NamesTheNodeThatFails) {
  input("a");
  input("b");
  step("y", add, {"a", "b"});
  EXPECT_REFUSAL(bad_input, R"(node "y" (Add of float32[2], float32[3]): shapes [2] and [3])",
                 run({data(float_list({1, 2})), data(float_list({1, 2, 3}))}));
}

TEST_F(ExecutorTest, RefusesAnAttributeOfAnotherType) {
  input("x");
  step("y", scale, {"x"}, {{"factor", "two"}});
  EXPECT_REFUSAL(invalid_model, R"(attribute "factor" cannot be a string)", run({many(1)}));
}

TEST_F(ExecutorTest, RefusesAMissingOperand) {
  input("x");
  step("y", add, {"x"});
  EXPECT_REFUSAL(invalid_model, "input 1 is missing", run({many(1)}));
}

TEST_F(ExecutorTest, ReadsConstantExpressionsWithoutACut) {
  input("x");
  builder.add_constant(names.find("one"), constant(integer_list({1})));
  step("two", add, {"one", "one"});
  step("y", head, {"x", "two"});
  EXPECT_EQ(run({many(7)}), (Doubles{7, 7}));
  EXPECT_EQ(backend->plans, 1);
}

TEST_F(ExecutorTest, PlansOnceForEachValueThatIsRead) {
  input("x");
  input("n");
  step("most", largest, {"n"});
  step("y", head, {"x", "most"});
  EXPECT_EQ(run({many(7), data(integer_list({1, 2}))}), (Doubles{7, 7}));
  EXPECT_EQ(run({many(8), data(integer_list({2, 0}))}), (Doubles{8, 8}));
  EXPECT_EQ(backend->plans, 1);
  EXPECT_EQ(run({many(9), data(integer_list({1, 0}))}), (Doubles{9}));
  EXPECT_EQ(run({many(7), data(integer_list({1, 2}))}), (Doubles{7, 7}));
  EXPECT_EQ(backend->plans, 2);
}

TEST_F(ExecutorTest, DoesNotTakeTwoInputsForOne) {
  input("a");
  input("b");
  step("y", add, {"a", "b"});
  const Tensor one = data(float_list({1}));
  EXPECT_EQ(run({one, one}), Doubles{2});
  EXPECT_EQ(run({one, data(float_list({5}))}), Doubles{6});
}

TEST_F(ExecutorTest, CutsAtComputedValuesAndComputesNothingTwice) {
  input("x");
  step("negated", negate, {"x"});
  step("view", row, {"negated"});
  step("count", largest, {"negated"});
  step("first", head, {"view", "count"});
  step("doubled", add, {"negated", "negated"});
  step("other count", largest, {"doubled"});
  step("second", head, {"negated", "other count"});
  step("y", add, {"first", "second"});
  EXPECT_EQ(run({many(-1)}), (Doubles{2, 2}));
  EXPECT_EQ(run({many(-1)}), (Doubles{2, 2}));
  EXPECT_EQ(backend->plans, 3);
  EXPECT_EQ(backend->negations, 1);
}

TEST_F(ExecutorTest, RunsAStepAloneThatReadsALargeInput) {
  input("x");
  step("y", head, {"x", "x"});
  EXPECT_EQ(run({many(2)}), (Doubles{2, 2}));
  EXPECT_EQ(run({many(3)}), (Doubles{3, 3, 3}));
  EXPECT_EQ(backend->plans, 0);
}

}  // namespace
}  // namespace tercel
