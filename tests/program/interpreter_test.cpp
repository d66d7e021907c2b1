#include "program/interpreter.h"

#include "graph/graph.h"
#include "program/builder.h"
#include "reference/reference.h"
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

class InterpreterTest : public testing::Test {
 protected:
  void input(std::string_view name) { builder.add_input(builder.slot_named(name), {}); }

  void step(std::string_view output, const Operator& op,
            std::initializer_list<std::string_view> inputs,
            decltype(Step::attributes) attributes = {}) {
    Step step{.name = std::string(output),
              .operation = std::string(op.name),
              .implementation = &op,
              .outputs = {builder.slot_named(output)},
              .attributes = std::move(attributes)};
    for (const std::string_view name : inputs) step.inputs.push_back(builder.slot_named(name));
    builder.add_step(std::move(step));
  }

  /// Gives the value named "y", and notes what it took.
  Doubles run(const std::vector<Tensor>& inputs) {
    builder.add_output(builder.slot_named("y"), {});
    const Program program = std::move(builder).finish();
    const auto compute = [&](std::span<const Tensor> tensors) {
      const Graph graph({tensors.begin(), tensors.end()});
      ++pieces;
      for (const Tensor& x : graph.nodes()) negations += is(x, UnaryFunction::negative) ? 1 : 0;
      return reference::evaluate(graph, input_values(graph));
    };
    Interpreter interpreter(program, compute);
    const std::vector<Tensor> outputs = interpreter.run(inputs);
    steering = interpreter.steering_inputs();
    return compute(outputs)[0].to_doubles();
  }

  ProgramBuilder builder{"test"};
  int pieces = 0;
  int negations = 0;
  std::vector<Tensor> steering;
};

Tensor many(float value) { return data(float_list(std::vector<float>(100, value))); }

TEST_F(InterpreterTest, OrdersStepsAndSkipsDeadOnes) {
  step("y", add, {"negated", "negated"});
  step("would fail", scale, {"x"});
  step("negated", negate, {"x"});
  input("x");
  EXPECT_EQ(run({data(float_list({1, 2}))}), (Doubles{-2, -4}));
}

TEST_F(InterpreterTest, DropsAValueAfterItsLastUse) {
  input("x");
  step("a", negate, {"x"});
  step("y", add, {"a", "x"});
  builder.add_output(builder.slot_named("y"), {});
  const std::vector<Slot> expected{builder.slot_named("a"), builder.slot_named("x")};
  const Program program = std::move(builder).finish();
  EXPECT_TRUE(program.body.steps[0].last_uses.empty());
  EXPECT_EQ(program.body.steps[1].last_uses, expected);
}

TEST_F(InterpreterTest, NamesTheNodeThatFails) {
  input("a");
  input("b");
  step("y", add, {"a", "b"});
  EXPECT_REFUSAL(bad_input, R"(node "y" (Add of float32[2], float32[3]): shapes [2] and [3])",
                 run({placeholder(DType::f32, {2}), placeholder(DType::f32, {3})}));
}

TEST_F(InterpreterTest, RefusesAnAttributeOfAnotherType) {
  input("x");
  step("y", scale, {"x"}, {{"factor", "two"}});
  EXPECT_REFUSAL(invalid_model, R"(attribute "factor" cannot be a string)", run({many(1)}));
}

TEST_F(InterpreterTest, RefusesAMissingOperand) {
  input("x");
  step("y", add, {"x"});
  EXPECT_REFUSAL(invalid_model, "input 1 is missing", run({many(1)}));
}

TEST_F(InterpreterTest, ReadsConstantExpressionsWithoutACut) {
  input("x");
  builder.add_constant(builder.slot_named("one"), constant(integer_list({1})));
  step("two", add, {"one", "one"});
  step("y", head, {"x", "two"});
  EXPECT_EQ(run({many(7)}), (Doubles{7, 7}));
  EXPECT_EQ(pieces, 1);
  EXPECT_TRUE(steering.empty());
}

TEST_F(InterpreterTest, NotesTheSmallInputsThatSteer) {
  input("x");
  input("n");
  step("twice", add, {"n", "n"});
  step("y", head, {"x", "twice"});
  const Tensor n = data(integer_list({1}));
  EXPECT_EQ(run({many(7), n}), (Doubles{7, 7}));
  EXPECT_EQ(pieces, 1);
  ASSERT_EQ(steering.size(), 1);
  EXPECT_TRUE(same(steering[0], n));
}

TEST_F(InterpreterTest, CutsAtComputedValuesAndComputesNothingTwice) {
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
  EXPECT_EQ(pieces, 3);
  EXPECT_EQ(negations, 1);
}

TEST_F(InterpreterTest, CutsAtALargeInputThatIsReadAsItIs) {
  input("x");
  step("y", head, {"x", "x"});
  EXPECT_EQ(run({many(2)}), (Doubles{2, 2}));
  EXPECT_EQ(pieces, 2);
}

}  // namespace
}  // namespace tercel
