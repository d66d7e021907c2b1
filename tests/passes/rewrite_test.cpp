#include "passes/rewrite.h"

#include <gtest/gtest.h>

#include <cmath>
#include <numbers>

#include "backends/case.h"
#include "graph/labels.h"
#include "ops/images.h"
#include "ops/quantization.h"
#include "reference/reference.h"

namespace tercel::testing {
namespace {

/// The operations that are left for run time, views aside, once the rewritten graph has been seen
/// to give the same values.
std::string optimized(const Tensor& y, const RewriteOptions& options = {}) {
  const Graph before({y});
  const Graph after = optimize(before, options);
  const std::vector<Array> inputs = values_of_inputs(before);
  EXPECT_EQ(
      difference(reference::evaluate(after, inputs)[0], reference::evaluate(before, inputs)[0]),
      "");
  std::string names;
  for (const Tensor& x : after.nodes()) {
    if (is_constant(x) || is_view(x) || is<kind::Input>(x)) continue;
    names += (names.empty() ? "" : " ") + std::string(operation_name(x));
  }
  return names;
}

class Rewrite : public ::testing::Test {
 public:
  Source s;
  Tensor x = s.input({3, 5, 8});
};

TEST_F(Rewrite, FindsEachSpellingOfAnActivation) {
  const double root_two = std::numbers::sqrt2;
  EXPECT_EQ(optimized(x * (erf(x / root_two) + 1) * 0.5), "gelu");
  EXPECT_EQ(optimized((0.5 * x) * (1 + erf(x * (1 / root_two)))), "gelu");
  EXPECT_EQ(optimized(x * (0.5 + 0.5 * erf(x / root_two))), "gelu");
  EXPECT_EQ(optimized(0.5 * x * (1 + tanh(0.7978845608 * (x + 0.044715 * pow(x, 3))))),
            "gelu_tanh");
  EXPECT_EQ(optimized(0.5 * x * (1 + tanh(x * 0.7978845608 * (1 + 0.044715 * x * x)))),
            "gelu_tanh");
  EXPECT_EQ(optimized(sigmoid(x) * x), "silu");
  EXPECT_EQ(optimized(sigmoid(relu(x)) * relu(x)), "relu silu");
  EXPECT_EQ(optimized(x * minimum(relu(x + 3), 6) / 6), "hard_swish");
  EXPECT_EQ(optimized(x * clip(x * (1.0 / 6) + 0.5, 0, 1)), "hard_swish");
}

TEST_F(Rewrite, LeavesLookalikesOfActivations) {
  EXPECT_EQ(optimized(x * (erf(x / 1.414) + 1) * 0.5), "divide erf add multiply multiply");
  EXPECT_EQ(optimized(x * sigmoid(x * 1.702)), "multiply sigmoid multiply");
  EXPECT_EQ(optimized(x * sigmoid(s.input({8}))), "sigmoid multiply");
}

TEST_F(Rewrite, FindsNormalizations) {
  const Tensor d = x - mean(x, {-1}, true);
  EXPECT_EQ(optimized(d / sqrt(mean(pow(d, 2), {-1}, true) + 1e-5)), "normalize");
  EXPECT_EQ(optimized(x * (1 / sqrt(mean(x * x, {1}, true) + 1e-5))), "normalize");
  EXPECT_EQ(optimized(d / sqrt(mean(d * d, {1}, true) + 1e-5)), "mean subtract normalize");
  const Tensor powers = exp(x - max(x, {1}, true));
  EXPECT_EQ(optimized(powers / sum(powers, {1}, true)), "softmax");
  EXPECT_EQ(optimized(powers / sum(powers, {2}, true)), "max subtract exp sum divide");
}

TEST_F(Rewrite, FindsAttentionWhereverItsScaleIs) {
  const Tensor k = matrix_transpose(s.input({3, 7, 8}));
  const Tensor v = s.input({3, 7, 4});
  EXPECT_EQ(optimized(matmul(softmax(matmul(x, k) / 3 + s.input({7}), -1), v)), "attention");
  EXPECT_EQ(optimized(matmul(softmax(matmul(x * 0.5, k * 0.5), -1), v)), "attention");
  EXPECT_EQ(optimized(matmul(softmax(matmul(x, k), 1), v)), "matmul softmax matmul");
}

TEST_F(Rewrite, FindsAttentionUnderMasksAndGuards) {
  const Tensor scores = matmul(x, matrix_transpose(s.poisoned({3, 7, 8})));
  const Tensor v = s.input({3, 7, 4});
  const auto attend = [&](const Tensor& logits) {
    return optimized(matmul(softmax(logits, -1), v));
  };
  const Tensor kept = constant(s.array({5, 7}, DType::boolean));
  const Tensor bias = s.weight({7});
  EXPECT_EQ(attend(where(kept, scores, -1e9) + bias), "attention");
  EXPECT_EQ(attend(where(kept, 2, scores + bias)), "attention");
  EXPECT_EQ(attend(reshape(reshape(scores, {1, 3, 5, 7}) + bias, {3, 5, 7})), "attention");
  EXPECT_EQ(attend(scores + 1e9 + -1e9), "matmul add add softmax matmul");

  const Tensor weights = softmax(scores, -1);
  EXPECT_EQ(optimized(matmul(where(isnan(weights), 0, weights), v)), "attention");
  EXPECT_EQ(optimized(matmul(where(isnan(weights), 1, weights), v)),
            "matmul softmax isnan select matmul");
}

TEST_F(Rewrite, RepeatedHeadsAreNotCopied) {
  const auto repeated = [&] {
    return reshape(broadcast_to(s.input({2, 2, 1, 7, 8}), {2, 2, 3, 7, 8}), {2, 6, 7, 8});
  };
  for (const Shape& mask : {Shape{7}, Shape{2, 1, 5, 7}, Shape{6, 1, 7}}) {
    const Tensor y = attention(s.input({2, 6, 5, 8}), repeated(), repeated(), 0.5, s.input(mask));
    EXPECT_EQ(optimized(y), "attention");
    const Graph graph({swap_axes(y, 1, 2)});
    const auto plan = make_cpu_backend({})->compile(graph);
    EXPECT_EQ(plan->report().kernels.size(), 1);
    EXPECT_EQ(difference(run_plan(*plan, graph)[0], reference::evaluate(graph.outputs()[0])), "");
  }
}

TEST_F(Rewrite, AFlattenedLayerKeepsItsEpilogue) {
  const Tensor flat = matmul(reshape(x, {15, 8}), s.weight({8, 8})) + s.weight({8});
  const Tensor y = relu(reshape(flat, x.shape()) + x);
  EXPECT_EQ(optimized(y), "matmul add add relu");
  EXPECT_EQ(make_cpu_backend({})->compile(Graph({y}))->report().kernels.size(), 1);
}

TEST_F(Rewrite, FoldsChainsOfScalesAndBiases) {
  const Tensor layer = conv(x, s.weight({4, 5, 3}), {{3}});
  const auto per_channel = [&] { return s.weight({4, 1}); };
  EXPECT_EQ(optimized(((layer + per_channel()) - per_channel()) / 3 * per_channel() + 2),
            "conv multiply add");
  EXPECT_EQ(optimized((layer + per_channel()) * s.weight({6})), "conv add multiply");
  EXPECT_EQ(optimized((layer + per_channel()) * INFINITY), "conv add multiply");
}

TEST_F(Rewrite, FoldsOnlyZeroPaddingIntoAConvolution) {
  const Tensor weights = s.weight({4, 5, 3});
  EXPECT_EQ(optimized(conv(pad(x, {0, 0, -1}, {0, 0, 2}, 0), weights, {{3}})), "conv");
  EXPECT_EQ(optimized(conv(pad(x, {0, 0, 1}, {0, 0, 2}, 1), weights, {{3}})), "pad conv");
  EXPECT_EQ(optimized(max_pool(pad(x, {0, 0, 1}, {0, 0, 2}, 0), {{3}})), "pad max_pool");
}

TEST_F(Rewrite, CancelsTheTransposesBetweenLayers) {
  const Tensor weights = s.weight({8, 8, 1, 3});
  const Tensor bias = s.weight({8});
  const auto layer = [&](const Tensor& y) {
    const Tensor image = ops::channels_first(expand_dims(ops::pad_axis(y, 1, 2, 0, 0), 1));
    return relu(squeeze(ops::channels_last(conv(image, weights, {{}, {3}})), 1) + bias);
  };
  const Tensor y = layer(layer(x));
  EXPECT_EQ(optimized(y), "conv add relu conv add relu");
  const Graph graph = optimize(Graph({y}));
  EXPECT_EQ(std::ranges::count_if(graph.nodes(),
                                  [](const Tensor& z) { return is_view(z) && !is_constant(z); }),
            2);
}

TEST_F(Rewrite, FindsTheNormalizationsOfKeras) {
  const Tensor center = mean(x, {-1}, true);
  const Tensor variance = maximum(mean(x * x, {-1}, true) - center * center, 0);
  const Tensor factor = 1 / sqrt(variance + 1e-3) * s.weight({8});
  EXPECT_EQ(optimized((x - center) * factor), "normalize multiply");
  EXPECT_EQ(optimized(x * factor + (s.weight({8}) - center * factor)), "normalize multiply add");
}

TEST_F(Rewrite, PutsDequantizedLayersOnIntegers) {
  const Tensor a =
      ops::dequantize(s.input({3, 8}, DType::u8), {s.weight({}), scalar(DType::u8, 9)});
  const Tensor bytes = constant(s.array({4, 8}, DType::i8));
  const Tensor by_feature = matrix_transpose(ops::dequantize(bytes, {s.weight({4, 1})}));
  const Tensor by_depth = matrix_transpose(ops::dequantize(bytes, {s.weight({8})}));
  EXPECT_EQ(optimized(matmul(a, by_feature)), "quantized_matmul cast multiply");
  EXPECT_EQ(optimized(matmul(a, by_depth)), "dequantize matmul");
  EXPECT_EQ(optimized(matmul(x, by_feature)), "matmul multiply");
}

TEST_F(Rewrite, CanBeHeldBack) {
  const Tensor y = relu(x * sigmoid(x) * 1);
  EXPECT_EQ(optimized(y), "silu relu");
  EXPECT_EQ(optimized(y, {.most_rewrites = 1}), "silu multiply relu");
  EXPECT_EQ(optimized(y, {.disabled_rules = {"fuse_gated_activation"}}), "sigmoid multiply relu");
}

}  // namespace
}  // namespace tercel::testing
