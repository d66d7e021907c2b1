#include "graph/graph.h"

#include <gtest/gtest.h>

#include "tercel/error.h"
#include "tercel/functions.h"

namespace tercel {
namespace {

Tensor input(int64_t length = 4) { return placeholder(DType::f32, {length}); }

TEST(Graph, HoldsEachComputationOnceAndAfterItsOperands) {
  const Tensor x = input();
  const Tensor unused = log(x);
  const Graph graph({exp(x * 2) + exp(x * 2), x * 2});
  EXPECT_EQ(graph.size(), 5);
  EXPECT_EQ(graph.index_of(unused), -1);
  EXPECT_EQ(graph.use_count(graph.index_of(exp(x * 2))), 2);
  EXPECT_EQ(graph.use_count(graph.index_of(x * 2)), 2);
  for (const Tensor& node : graph.nodes()) {
    for (const Tensor& operand : inputs_of(node)) {
      EXPECT_LT(graph.index_of(operand), graph.index_of(node));
    }
  }
}

TEST(Graph, TellsApartWhatDiffers) {
  const Tensor x = input();
  EXPECT_FALSE(same(x, input()));
  EXPECT_FALSE(same(x * 0.0, x * -0.0));
  EXPECT_FALSE(same(x - exp(x), exp(x) - x));
  EXPECT_FALSE(same(leaky_relu(x, 0.1), leaky_relu(x, 0.2)));
  EXPECT_FALSE(same(slice(x, 0, 0, 2), slice(x, 0, 0, 3)));
  EXPECT_FALSE(same(scalar(DType::f32, 0), scalar(DType::i32, 0)));
}

TEST(Graph, KnowsSmallConstantsByValueAndLargeOnesByIdentity) {
  const auto zeros = [](int64_t count) { return constant(Array::zeros(DType::f32, {count})); };
  EXPECT_TRUE(same(zeros(4), zeros(4)));
  EXPECT_FALSE(same(zeros(1000), zeros(1000)));
  EXPECT_TRUE(is_constant(zeros(4) + 1));
  EXPECT_FALSE(is_constant(zeros(4) + input()));
}

TEST(Graph, StructureIgnoresWhichPlaceholdersItHas) {
  const auto structure = [](int64_t length, double factor, bool swapped) {
    const Tensor a = input(length);
    const Tensor b = input(length);
    return Graph({swapped ? b : a, swapped ? a : b}, {a * factor - b}).structure();
  };
  EXPECT_EQ(structure(4, 2, false), structure(4, 2, false));
  EXPECT_NE(structure(4, 2, false), structure(5, 2, false));
  EXPECT_NE(structure(4, 2, false), structure(4, 3, false));
  EXPECT_NE(structure(4, 2, false), structure(4, 2, true));
}

TEST(Graph, ChecksItsInputs) {
  const Tensor x = input();
  EXPECT_THROW(Graph({x}, {x + input()}), Error);
  EXPECT_THROW(Graph({x, x}, {x}), Error);
  EXPECT_THROW(Graph({exp(x)}, {exp(x)}), Error);
}

TEST(Graph, BuildsWalksAndFreesAMillionNodesWithoutRecursion) {
  constexpr int length = 1'000'000;
  Tensor x = input();
  for (int i = 0; i < length; ++i) x = i % 2 == 0 ? -x : x + x;
  EXPECT_EQ(Graph({x}).size(), length + 1);
}

}  // namespace
}  // namespace tercel
