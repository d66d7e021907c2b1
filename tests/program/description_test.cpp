#include "support/onnx_writer.h"

namespace tercel::onnx_writer {
namespace {

bool has(const std::string& text, std::string_view part) {
  return text.find(part) != std::string::npos;
}

TEST(Description, SummaryCountsOperatorsAndWeights) {
  const Bytes numbers = attribute("value_ints", 7, packed_field(8, {1, 2, 3}));
  const ModelSummary summary =
      load_graph(weight("w", {2}, {1, 2}) + node("Constant", {}, {"c"}, numbers) +
                 node("Relu", {"w"}, {"a"}) + node("Relu", {"a"}, {"y"}) + output("y"))
          .summary();
  EXPECT_EQ(summary.format, "ONNX, opset 17");
  EXPECT_EQ(summary.operators, (decltype(summary.operators){{"Constant", 1}, {"Relu", 2}}));
  EXPECT_EQ(summary.weight_count, 5);
  EXPECT_EQ(summary.weight_bytes, 32);
}

TEST(Description, DotShowsTheStepsAndTheirWeights) {
  const std::string dot = load_graph(input("x", float32, {"n", "2"}) + weight("w", {2}, {1, 2}) +
                                     node("Add", {"x", "w"}, {"y"}) + output("y"))
                              .to_dot();
  EXPECT_TRUE(has(dot, R"(n0 [label="x\nfloat32[n, 2]")")) << dot;
  EXPECT_TRUE(has(dot, R"(n1 [label="Add\ny\nfloat32[2]")")) << dot;
  EXPECT_TRUE(has(dot, "n0 -> n1;") && has(dot, "n1 -> n2;")) << dot;
}

TEST(Description, DotKeepsAnyNameAsText) {
  const std::string name = "a\"];\\N\n&lt;\xff\t\xc3\xa9\\";
  const std::string dot = load_graph(input(name, float32, {}) + output(name)).to_dot();
  EXPECT_TRUE(has(dot, R"(label="a\"];\\N\n&amp;lt;\\xff\\té\\\nfloat32[]")")) << dot;
}

}  // namespace
}  // namespace tercel::onnx_writer
