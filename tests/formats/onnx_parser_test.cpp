#include "support/onnx_writer.h"
#include "support/refusals.h"
#include "support/sessions.h"

namespace tercel::onnx_writer {
namespace {

Doubles elements(int type, const Shape& shape, const Bytes& data) {
  return first_output(load_graph(initializer("w", type, shape, data) + output("w")));
}

Bytes relu_graph() { return input("x", float32, {"2"}) + node("Relu", {"x"}, {"y"}) + output("y"); }

TEST(OnnxParser, ReadsEveryFormOfElements) {
  const Doubles expected{1, -2};
  EXPECT_EQ(elements(float32, {2}, bytes_field(9, raw<float>({1, -2}))), expected);
  EXPECT_EQ(elements(float32, {2}, bytes_field(4, raw<float>({1, -2}))), expected);
  EXPECT_EQ(elements(float32, {2}, float_field(4, 1) + float_field(4, -2)), expected);
  EXPECT_EQ(elements(float32, {2}, bytes_field(4, raw<float>({1})) + float_field(4, -2)), expected);
  EXPECT_EQ(elements(float64, {2}, double_field(10, 1) + double_field(10, -2)), expected);
  EXPECT_EQ(elements(int64, {2}, packed_field(7, {1, -2})), expected);
  EXPECT_EQ(elements(int8, {2}, integer_field(5, 1) + integer_field(5, -2)), expected);
  EXPECT_EQ(elements(float16, {2}, packed_field(5, {0x3C00, 0xC000})), expected);
  EXPECT_EQ(elements(uint32, {}, packed_field(11, {4'000'000'000})), Doubles{4e9});
  EXPECT_EQ(elements(float32, {3, 0}, ""), Doubles{});
  EXPECT_EQ(elements(int64, {}, packed_field(1, {1, 2}) + packed_field(7, {1, -2})), expected);
}

TEST(OnnxParser, TakesAnyNonzeroByteAsTrue) {
  for (const Bytes& data :
       {bytes_field(9, raw<uint8_t>({0, 2, 255})), packed_field(5, {0, 2, 256})}) {
    const Model model = load_graph(initializer("w", boolean, {3}, data) + output("w"));
    const Array flags = model.prepare().run({})[0].second;
    EXPECT_EQ(Bytes(reinterpret_cast<char*>(flags.data()), 3), raw<uint8_t>({0, 1, 1}));
  }
}

TEST(OnnxParser, RefusesElementsThatDoNotFitTheShape) {
  EXPECT_REFUSAL(invalid_model, R"(initializer "w": float32[3] takes 12 bytes, but it has 8)",
                 elements(float32, {3}, bytes_field(9, raw<float>({1, 2}))));
  EXPECT_REFUSAL(invalid_model, "but it has 1", elements(int64, {1LL << 40}, packed_field(7, {1})));
  EXPECT_REFUSAL(invalid_model, "negative", elements(float32, {-1}, ""));
  EXPECT_REFUSAL(invalid_model, "too many", elements(float32, {1LL << 40, 1LL << 40}, ""));
}

TEST(OnnxParser, ReadsConstantsOfEveryKind) {
  const auto constant_of = [](const Bytes& value) {
    return first_output(load_graph(node("Constant", {}, {"y"}, value) + output("y")));
  };
  const Bytes tensor = integer_field(2, float32) + float_field(4, 5);
  EXPECT_EQ(constant_of(attribute("value", 4, bytes_field(5, tensor))), Doubles{5});
  EXPECT_EQ(constant_of(attribute("value_float", 1, float_field(2, 1.5))), Doubles{1.5});
  EXPECT_EQ(constant_of(attribute("value_int", 2, "")), Doubles{0});
  EXPECT_EQ(constant_of(attribute("value_int", 0, integer_field(3, -4))), Doubles{-4});
  EXPECT_EQ(constant_of(attribute("value_ints", 7, packed_field(8, {1, 2}))), (Doubles{1, 2}));
  EXPECT_EQ(constant_of(attribute("value_floats", 6, float_field(7, 3))), Doubles{3});
  EXPECT_REFUSAL(unsupported, "TENSORS", constant_of(attribute("value", 9, "")));
  EXPECT_REFUSAL(invalid_model, "2 values",
                 constant_of(attribute("value_int", 2, "") + attribute("value_float", 1, "")));
}

TEST(OnnxParser, ReadsDeclarations) {
  const Model model = load_graph(input("x", int64, {"batch", "3", "-1"}) + weight("w", {1}, {1}) +
                                 input("w", float32, {"1"}) + output("x", int64) + output("w"));
  ASSERT_EQ(model.inputs().size(), 1);
  EXPECT_EQ(model.inputs()[0].dtype, DType::i64);
  EXPECT_EQ(shape_label(model.inputs()[0]), "[batch, 3, ?]");
  EXPECT_EQ(model.optional_inputs().at(0).name, "w");
  EXPECT_EQ(shape_label(model.outputs()[0]), "[...]");
  EXPECT_FALSE(model.outputs()[1].declares_dtype);
}

TEST(OnnxParser, RefusesByNameTheValuesThatItLacks) {
  const auto declared_as = [](const Bytes& type) {
    return bytes_field(11, bytes_field(1, "s") + bytes_field(2, type)) + output("s");
  };
  const Bytes sequence_of_sequences = bytes_field(4, bytes_field(1, bytes_field(4, "")));
  EXPECT_REFUSAL(unsupported, R"(input "s": sequences)",
                 load_graph(declared_as(sequence_of_sequences)));
  EXPECT_REFUSAL(unsupported, R"(input "s": sparse)", load_graph(declared_as(bytes_field(8, ""))));
}

TEST(OnnxParser, RefusesBrokenGraphs) {
  EXPECT_REFUSAL(invalid_model, R"(node "y" (Relu) reads "x", which nothing defines)",
                 load_graph(node("Relu", {"x"}, {"y"}) + output("y")));
  EXPECT_REFUSAL(invalid_model, R"(the output "z")", load_graph(relu_graph() + output("z")));
  EXPECT_REFUSAL(invalid_model, R"("y" is defined twice)",
                 load_graph(relu_graph() + node("Relu", {"x"}, {"y"})));
  EXPECT_REFUSAL(invalid_model, R"("x" is defined twice)",
                 load_graph(relu_graph() + input("x", float32, {})));
  EXPECT_REFUSAL(invalid_model, "depends on its own result",
                 load_graph(node("Relu", {"a"}, {"b"}) + node("Relu", {"b"}, {"a"}) + output("a")));
  EXPECT_REFUSAL(invalid_model, "no outputs", load_graph(""));
}

TEST(OnnxParser, MindsTheOpsetButNotTheIrVersion) {
  EXPECT_EQ(first_output(load_bytes(model(relu_graph(), 17, 99)), {{"x", float_list({-1, 1})}}),
            (Doubles{0, 1}));
  EXPECT_REFUSAL(unsupported, "opset 99", load_bytes(model(relu_graph(), 99)));
  EXPECT_REFUSAL(invalid_model, "no operator set",
                 load_bytes(integer_field(1, 8) + bytes_field(7, relu_graph())));
}

TEST(OnnxParser, ListsAllMissingOperatorsAtOnce) {
  const Bytes vendor = bytes_field(7, "vendor");
  const Bytes body = attribute("body", 5, bytes_field(6, node("Foo", {}, {"inner"}, vendor)));
  EXPECT_REFUSAL(
      unsupported,
      R"(uses 2 operators that Tercel lacks: vendor.Bar (1 node, "b"), vendor.Foo (2 nodes, first "/foo"))",
      load_graph(input("text", string, {}) +
                 node("Foo", {}, {"a"}, vendor + bytes_field(3, "/foo")) +
                 node("Bar", {"a"}, {"b"}, vendor + body) + output("b")));
}

TEST(OnnxParser, LimitsTheNestingOfSubgraphs) {
  Bytes graph;
  for (int depth = 0; depth < 200; ++depth) {
    graph = node("If", {}, {"y"}, attribute("then_branch", 5, bytes_field(6, graph)));
  }
  EXPECT_REFUSAL(unsupported, "nest more than 64 deep", load_graph(graph));
}

TEST(OnnxParser, TakesALongChainInReverseOrder) {
  constexpr int length = 20'000;
  Bytes graph = input("0", float32, {"1"}) + output(std::to_string(length));
  for (int i = length; i > 0; --i)
    graph += node("Neg", {std::to_string(i - 1)}, {std::to_string(i)});
  EXPECT_EQ(first_output(load_graph(graph), {{"0", float_list({3})}}), Doubles{3});
}

}  // namespace
}  // namespace tercel::onnx_writer
