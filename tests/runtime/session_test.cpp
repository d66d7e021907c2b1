#include "support/allocations.h"
#include "support/onnx_writer.h"
#include "support/refusals.h"
#include "support/sessions.h"
#include "tercel/tercel.hpp"

namespace tercel::onnx_writer {
namespace {

/// y = a + b
Model adder() {
  return load_graph(input("a", float32, {"n"}) + input("b", float32, {"n"}) +
                    node("Add", {"a", "b"}, {"y"}) + output("y", float32));
}

/// y = x * scale + shift, where the last two are optional
Model affine() {
  return load_graph(weight("scale", {1}, {2}) + weight("shift", {1}, {1}) +
                    input("scale", float32, {"1"}) + input("x", float32, {"2"}) +
                    input("shift", float32, {"1"}) + node("Mul", {"x", "scale"}, {"scaled"}) +
                    node("Add", {"scaled", "shift"}, {"y"}) + output("y"));
}

TEST(Session, SaysWhatIsWrongWithAnInput) {
  const Session session = adder().prepare();
  const Array good = float_list({1, 2});
  const auto run_with = [&](const std::string& name, const Array& array) {
    session.run({{"a", good}, {name, array}});
  };
  for (int warm = 0; warm < 3; ++warm) run_with("b", good);
  EXPECT_REFUSAL(bad_input, R"(no input "c"; the model takes "a" (float32[n]), "b" (float32[n]))",
                 run_with("c", good));
  EXPECT_REFUSAL(bad_input, R"(input "a" is given twice)", run_with("a", good));
  EXPECT_REFUSAL(bad_input, R"(input "b" is missing)", session.run({{"a", good}}));
  EXPECT_REFUSAL(bad_input, R"(input "b" has type int64, but the model takes float32)",
                 run_with("b", integer_list({1, 2})));
  EXPECT_REFUSAL(bad_input, R"(input "b" has shape [2, 1], but the model takes [n])",
                 run_with("b", good.reshaped({2, 1})));
  EXPECT_REFUSAL(bad_input, "has shape [1], but the model takes [2]",
                 first_output(affine(), {{"x", float_list({1})}}));
}

TEST(Session, LetsANamedAxisDifferAsLongAsTheModelRuns) {
  const Array pair = float_list({1, 2});
  EXPECT_EQ(first_output(adder(), {{"a", pair}, {"b", float_list({1})}}), (Doubles{2, 3}));
  EXPECT_REFUSAL(bad_input, R"(the axis "n" is 2 in input "a" but 3 in input "b")",
                 first_output(adder(), {{"a", pair}, {"b", float_list({1, 2, 3})}}));
}

TEST(Session, RefusesAnOutputOfAnotherTypeThanDeclared) {
  const Model model = load_graph(weight("w", {1}, {1}) + output("w", int64));
  EXPECT_REFUSAL(invalid_model, "declared as int64", first_output(model));
}

TEST(Session, OptionalInputsOverrideTheirDefaults) {
  const Session session = affine().prepare();
  const Array x = float_list({1, 2});
  const Array ten = float_list({10});
  for (int round = 0; round < 3; ++round) {
    EXPECT_EQ(first_output(session, {{"x", x}}), (Doubles{3, 5}));
    EXPECT_EQ(first_output(session, {{"scale", ten}, {"x", x}}), (Doubles{11, 21}));
    EXPECT_EQ(first_output(session, {{"x", x}, {"shift", ten}}), (Doubles{12, 14}));
  }
  EXPECT_EQ(session.stats().plans_made, 3);
}

TEST(Session, ChecksTheCallersOutputArrays) {
  const Session session = adder().prepare();
  const std::vector inputs(2, float_list({1, 2}));
  const auto run_into = [&](std::vector<Array> outputs) { session.run(inputs, outputs); };
  const Array room = float_list({0, 0});
  run_into({room});
  EXPECT_EQ(room.to_doubles(), (Doubles{2, 4}));
  EXPECT_REFUSAL(bad_input, "is float32[1], but the model gives float32[2]",
                 run_into({float_list({0})}));
  EXPECT_REFUSAL(bad_input, "overlaps", run_into({inputs[0]}));
  EXPECT_REFUSAL(bad_input, "room for 0 outputs", run_into({}));
}

TEST(Session, FindsOverlapAmongManyOutputs) {
  const Tensor x = placeholder(DType::f32, {2});
  const Array memory = Array::zeros(DType::f32, {100});
  const auto pair_at = [&](int64_t i) {
    return Array::borrow(DType::f32, {2}, memory.data() + 4 * i);
  };
  NamedTensors results;
  std::vector<Array> outputs;
  for (int i = 0; i < 20; ++i) {
    results.emplace_back(std::to_string(i), x + i);
    outputs.push_back(pair_at(40 - 2 * i));
  }
  const Session session = Model({{"x", x}}, results).prepare();
  session.run(std::vector{pair_at(0)}, outputs);
  EXPECT_EQ(outputs[19].to_doubles(), (Doubles{19, 19}));
  EXPECT_REFUSAL(bad_input, "overlaps", session.run(std::vector{pair_at(41)}, outputs));
  outputs[0] = pair_at(39);
  EXPECT_REFUSAL(bad_input, "overlaps", session.run(std::vector{pair_at(0)}, outputs));
}

TEST(Session, ASteadyRunAllocatesNothing) {
  const Session session = affine().prepare({.record_times = true});
  const std::vector<Array> plain{float_list({1, 2})};
  const std::vector<Array> with_gap{plain[0], Array(), float_list({10})};
  std::vector<Array> outputs{float_list({0, 0})};
  session.run(plain, outputs);
  session.run(with_gap, outputs);

  const int64_t before = allocation_count();
  for (int run = 0; run < 10; ++run) session.run(run % 5 == 0 ? with_gap : plain, outputs);
  EXPECT_EQ(allocation_count(), before);
  EXPECT_EQ(outputs[0].to_doubles(), (Doubles{3, 5}));
}

TEST(Session, PlansAheadWhenGivenShapes) {
  const NamedArrays inputs{{"a", float_list({1, 2})}, {"b", float_list({3, 4})}};
  for (const SessionOptions& options :
       {SessionOptions{.batch = 2}, SessionOptions{.shapes = {{"a", {2}}, {"b", {2}}}}}) {
    const Session session = adder().prepare(options);
    EXPECT_EQ(session.stats().plans_made, 1);
    EXPECT_EQ(first_output(session, inputs), (Doubles{4, 6}));
    EXPECT_EQ(session.stats().plans_made, 1);
  }
  EXPECT_REFUSAL(bad_input, R"("b" has the open shape [n])",
                 adder().prepare({.shapes = {{"a", {2}}}}));
  EXPECT_REFUSAL(bad_input, R"(no input "c")", adder().prepare({.shapes = {{"c", {2}}}}));
}

TEST(Session, ChecksItsOptions) {
  const Model model = adder();
  EXPECT_REFUSAL(no_device, R"(no device "tpu")", model.prepare({.device = "tpu"}));
  EXPECT_REFUSAL(no_device, R"(no backend "fast")", model.prepare({.backend = "fast"}));
  EXPECT_REFUSAL(bad_input, "at least 1, not 0", model.prepare({.threads = 0}));
  EXPECT_REFUSAL(bad_input, "at least 1, not -1", model.prepare({.batch = -1}));
  EXPECT_REFUSAL(bad_input, R"(not "fp4")", model.prepare({.precision = "fp4"}));
  EXPECT_REFUSAL(bad_input, R"(no rewrite rule "x")", model.prepare({.disabled_rules = {"x"}}));
  const SessionStats stats =
      model.prepare({.device = "auto", .threads = 3, .precision = "bf16"}).stats();
  EXPECT_EQ(stats.device, devices().at(0).name);
  EXPECT_EQ(stats.threads, 3);
}

TEST(Session, ACloneSharesPlansButNotTimes) {
  const Session session = affine().prepare({.record_times = true});
  const NamedArrays inputs{{"x", float_list({1, 2})}};
  session.run(inputs);
  const Session clone = session.clone();
  clone.run(inputs);
  clone.run(inputs);
  EXPECT_EQ(clone.stats().plans_made, 1);
  EXPECT_EQ(clone.stats().iterations, 2);
  EXPECT_EQ(session.stats().iterations, 1);
  EXPECT_GT(session.stats().total_time, 0);
}

TEST(Session, ReportsItsKernelsByTheModelsInputs) {
  const Session session = affine().prepare();
  const NamedArrays inputs{{"x", float_list({1, 2})}, {"shift", float_list({3})}};
  const PlanReport report = session.report(inputs);
  EXPECT_EQ(std::ranges::count(report.kernels.back().reads_inputs, 2), 1);
  EXPECT_EQ(session.profile(inputs).size(), report.kernels.size());
  EXPECT_NE(session.to_dot(inputs).find(R"(shift\nfloat32[1])"), std::string::npos);
}

TEST(Session, SizesPastAnyMemoryAreAnError) {
  const Model model = load_graph(input("shape", int64, {"1"}) +
                                 node("ConstantOfShape", {"shape"}, {"y"}) + output("y"));
  EXPECT_REFUSAL(out_of_memory, "", first_output(model, {{"shape", integer_list({1LL << 47})}}));
}

TEST(Session, RunsAModelMadeByHand) {
  const Tensor x = placeholder(DType::f32, {1, 2});
  const Tensor y = relu(matmul(x, constant(Array::of<float>({2, 2}, {1, -1, 2, -2}))));
  const Model model({{"x", x}}, {{"y", y}, {"same", x}});
  EXPECT_EQ(model.summary().operators.at("matmul"), 1);
  EXPECT_EQ(model.summary().weight_count, 4);
  for (const char* backend : {"native", "reference"}) {
    const NamedArrays outputs =
        model.prepare({.backend = backend}).run({{"x", Array::of<float>({1, 2}, {1, 2})}});
    EXPECT_EQ(outputs[0].second.to_doubles(), (Doubles{5, 0}));
    EXPECT_EQ(outputs[1].first, "same");
  }
  EXPECT_REFUSAL(bad_input, "not among the inputs", Model({}, {{"y", y}}));
  EXPECT_REFUSAL(bad_input, R"(two outputs are named "y")",
                 Model({{"x", x}}, {{"y", y}, {"y", x}}));
}

}  // namespace
}  // namespace tercel::onnx_writer
