#include "tercel/builder.h"

#include <thread>

#include "support/onnx_writer.h"
#include "support/refusals.h"
#include "support/scratch_folder.h"
#include "support/sessions.h"

namespace tercel {
namespace {

using namespace onnx_writer;

Bytes times(float factor) {
  return model(input("x", float32, {"n"}) + weight("factor", {}, {factor}) +
               node("Mul", {"x", "factor"}, {"y"}) + output("y"));
}

Doubles result_for_one(const BuiltGraph& graph) {
  Binding context = graph.context();
  context.bind_input(0, float_list({1}));
  context.run();
  return context.output(0).to_doubles();
}

TEST(GraphBuilder, ChainsItsSettings) {
  const Bytes file = times(2);
  const BuiltGraph graph = GraphBuilder()
                               .device("abacus")
                               .target(ExecutionTarget::cpu)
                               .name("twice")
                               .threads(3)
                               .precision("bf16")
                               .record_times()
                               .build_from_bytes({std::as_bytes(std::span(file))});
  EXPECT_EQ(graph.encoding(), Encoding::onnx);
  EXPECT_EQ(graph.target(), ExecutionTarget::cpu);
  EXPECT_EQ(graph.model().name(), "twice");
  EXPECT_EQ(graph.session().options().threads, 3);
  EXPECT_EQ(graph.session().options().precision, "bf16");
  EXPECT_TRUE(graph.session().options().record_times);
  EXPECT_EQ(result_for_one(graph), Doubles{2});
}

TEST(GraphBuilder, ReportsTheKindOfAnExactDevice) {
  const ScratchFolder folder;
  const BuiltGraph graph =
      GraphBuilder().device("opencl:0").build_from_files({folder.write("m.onnx", times(2))});
  EXPECT_EQ(graph.target(), ExecutionTarget::gpu);
}

TEST(ModelRegistry, SharesPlansBetweenBuildsThatAreAlike) {
  ModelRegistry registry;
  registry.add("m", load_bytes(times(2)));
  GraphBuilder builder;
  builder.record_times();
  EXPECT_EQ(
      first_output(builder.build_from_name(registry, "m").session(), {{"x", float_list({1})}}),
      Doubles{2});

  const SessionStats again = builder.build_from_name(registry, "m").session().stats();
  EXPECT_EQ(again.plans_made, 1);
  EXPECT_EQ(again.iterations, 0);
  const SessionStats other = builder.threads(7).build_from_name(registry, "m").session().stats();
  EXPECT_EQ(other.plans_made, 0);
  EXPECT_EQ(other.threads, 7);
}

TEST(ModelRegistry, ReplacesAModel) {
  ModelRegistry registry;
  registry.add("m", load_bytes(times(2)));
  const BuiltGraph before = GraphBuilder().build_from_name(registry, "m");
  registry.add("m", load_bytes(times(3)));
  EXPECT_EQ(result_for_one(GraphBuilder().build_from_name(registry, "m")), Doubles{3});
  EXPECT_EQ(result_for_one(before), Doubles{2});
  EXPECT_TRUE(registry.find("m"));
  EXPECT_TRUE(registry.remove("m"));
  EXPECT_FALSE(registry.find("m"));
  EXPECT_THROW(GraphBuilder().build_from_name(registry, "m"), UnknownModel);
}

TEST(ModelRegistry, IgnoresNoSettingOfLoading) {
  ModelRegistry registry;
  registry.add("m", load_bytes(times(2)));
  const auto build = [&](const GraphBuilder& builder) {
    return builder.build_from_name(registry, "m");
  };
  EXPECT_EQ(build(GraphBuilder().encoding(Encoding::onnx).name("model")).encoding(),
            Encoding::onnx);
  EXPECT_REFUSAL(invalid_model, "onnx, not tflite",
                 build(GraphBuilder().encoding(Encoding::tflite)));
  EXPECT_REFUSAL(bad_input, "another signature", build(GraphBuilder().signature("other")));
  EXPECT_REFUSAL(bad_input, "another name", build(GraphBuilder().name("other")));
  EXPECT_REFUSAL(bad_input, "valid backends", build(GraphBuilder().valid_backends("cpu", {"x"})));
}

TEST(ModelRegistry, IsUsedByManyThreads) {
  ModelRegistry registry;
  registry.add("m", load_bytes(times(2)));
  std::vector<std::jthread> threads;
  for (const int count : {1, 1, 2, 2}) {
    threads.emplace_back([&, count] {
      for (int round = 0; round < 30; ++round) {
        const BuiltGraph graph = GraphBuilder().threads(count).build_from_name(registry, "m");
        EXPECT_EQ(graph.session().stats().threads, count);
        EXPECT_EQ(result_for_one(graph), Doubles{2});
        if (round % 10 == 0) registry.add("m", graph.model());
      }
    });
  }
}

}  // namespace
}  // namespace tercel
