
#include "runtime/planner.h"
#include "support/onnx_writer.h"
#include "support/sessions.h"

namespace tercel::onnx_writer {
namespace {

/// The elements of "x" up to the position "end".
Bytes head_of_x() {
  return input("x", float32, {"n"}) + initializer("zero", int64, {1}, packed_field(7, {0})) +
         node("Slice", {"x", "zero", "end"}, {"y"}) + output("y");
}

TEST(Signatures, ASmallInputThatSteersJoinsTheSignature) {
  const Session session =
      load_graph(head_of_x() + input("end", int64, {"1"})).prepare({.batch = 3});
  const Array end = integer_list({0});  // changed in place, which a plan must notice
  float next = 0;
  for (const int64_t count : {1, 1, 1, 2, 2, 2, 3, 1, 2, 3}) {
    end.values<int64_t>()[0] = count;
    ++next;
    EXPECT_EQ(first_output(session, {{"x", float_list({next, next, next})}, {"end", end}}),
              Doubles(count, next));
  }
  EXPECT_EQ(session.stats().plans_made, 3);
}

TEST(Signatures, AModelThatReadsWhatItComputesIsInterpretedOnCachedPieces) {
  const Session session =
      load_graph(head_of_x() + node("ReduceMax", {"x"}, {"most"}) +
                 node("Cast", {"most"}, {"end"}, attribute("to", 2, integer_field(3, int64))))
          .prepare({.batch = 100});
  const auto inputs_of = [](float value) -> NamedArrays {
    return {{"x", float_list(std::vector<float>(100, value))}};
  };
  for (const float value : {2.0F, 2.5F, 2.0F, 3.0F, 2.25F}) {
    EXPECT_EQ(first_output(session, inputs_of(value)), Doubles(static_cast<int>(value), value));
  }
  EXPECT_EQ(session.stats().plans_made, 3);  // up to the cut, and then one for each length

  std::vector<Array> room{float_list({0, 0})};
  session.run(session.arrange(inputs_of(2.5)), room);
  EXPECT_EQ(room[0].to_doubles(), Doubles(2, 2.5));

  const PlanReport report = session.report(inputs_of(2));
  EXPECT_EQ(session.profile(inputs_of(2)).size(), report.kernels.size());
  EXPECT_EQ(report.kernels.front().reads_inputs, std::vector{0});
  EXPECT_TRUE(report.kernels.front().writes_outputs.empty());
  EXPECT_EQ(report.kernels.back().writes_outputs, std::vector{0});
}

TEST(Signatures, PlansLevelOffAndGoWithTheirPlanner) {
  const Bytes file = model(input("x", float32, {"n"}) + node("Relu", {"x"}, {"y"}) + output("y"));
  auto planner = std::make_unique<Planner>(
      std::make_shared<Program>(load({{std::as_bytes(std::span(file))}}).state()->program),
      make_reference_backend(), std::vector<Feedback>(), 64 << 10);
  std::vector<std::weak_ptr<const Specialization>> made;
  const auto count_alive = [&] {
    return std::ranges::count_if(made, [](const auto& plan) { return !plan.expired(); });
  };
  for (int64_t size = 0; size < 1000; ++size) {
    const std::vector inputs{Array::zeros(DType::f32, {size})};
    made.emplace_back(planner->specialize({inputs}));
    planner->specialize({inputs});
  }
  EXPECT_GT(count_alive(), 10);
  EXPECT_LT(count_alive(), 100);
  planner.reset();
  EXPECT_EQ(count_alive(), 0);
}

}  // namespace
}  // namespace tercel::onnx_writer
