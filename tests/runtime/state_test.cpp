#include <gtest/gtest.h>

#include "support/allocations.h"
#include "support/onnx_writer.h"
#include "support/refusals.h"
#include "support/sessions.h"
#include "tercel/functions.h"
#include "threads/workloads.h"

namespace tercel::onnx_writer {
namespace {

TEST(State, GrowsWithoutAllocatingWithinItsCapacity) {
  const Session session = appending_session();
  session.run({{"x", float_list(std::vector<float>(64, 1))}});
  const std::vector inputs = session.arrange({{"x", float_list({1})}});
  std::vector<Array> outputs(2);
  session.run(inputs, outputs);  // makes room for 128

  const Session scout = session.clone();  // makes the plans
  for (int length = 65; length < 128; ++length) scout.run(inputs, outputs);
  const int64_t before = allocation_count();
  for (int length = 65; length < 128; ++length) session.run(inputs, outputs);
  EXPECT_EQ(allocation_count(), before);
  EXPECT_FALSE(outputs[0].has_value());
  EXPECT_EQ(outputs[1].to_doubles(), Doubles{128});
  EXPECT_EQ(session.state().at(0).second.to_doubles(), Doubles(128, 1));
}

TEST(State, OfOneShapeTradesTwoBuffersWithoutAllocating) {
  const Tensor a = placeholder(DType::i64, {1});
  const Tensor b = placeholder(DType::i64, {1});
  const Session fibonacci = Model({{"a", a}, {"b", b}}, {{"next a", b}, {"next b", a + b}})
                                .prepare({.state = {{"next a", "a"}, {"next b", "b"}}});
  EXPECT_TRUE(fibonacci.run({{"b", integer_list({1})}}).empty());
  std::vector<Array> outputs(2);
  fibonacci.run({}, outputs);
  const int64_t before = allocation_count();
  for (int run = 2; run < 50; ++run) fibonacci.run({}, outputs);
  EXPECT_EQ(allocation_count(), before);
  EXPECT_EQ(fibonacci.state().at(0).second.to_integers(), std::vector<int64_t>{12586269025});
}

TEST(State, AModelsOwnUpdateDoesNotOverwriteWhatOthersRead) {
  const Tensor ring = placeholder(DType::f32, {3});
  const Tensor x = placeholder(DType::f32, {1});
  const Tensor next = update(ring, x, 0, 1);
  const Session session =
      Model({{"ring", ring}, {"x", x}}, {{"next", next}, {"change", next - ring}})
          .prepare({.state = {{"next", "ring"}}});
  EXPECT_EQ(first_output(session, {{"x", float_list({5})}}), (Doubles{0, 5, 0}));
  EXPECT_EQ(first_output(session, {{"x", float_list({7})}}), (Doubles{0, 2, 0}));
  EXPECT_REFUSAL(bad_input, "does not fit into float32 [3] at position 3", update(ring, x, 0, 3));
}

}  // namespace
}  // namespace tercel::onnx_writer
