#include <gtest/gtest.h>

#include "support/refusals.h"
#include "tercel/evaluate.h"
#include "tercel/grad.h"
#include "tercel/optimizers.h"

namespace tercel {
namespace {

double number(const Tensor& x) { return evaluate(x).to_doubles()[0]; }

class Block : public nn::Module {
 public:
  Tensor forward(const Tensor& x) const override {
    const Tensor normalized = (*norm_)(x);
    return (*head_)(x + attention_->attend(normalized, normalized, normalized, {}, true));
  }

 private:
  std::shared_ptr<nn::LayerNorm> norm_ = add<nn::LayerNorm>("norm", Shape{8});
  std::shared_ptr<nn::MultiHeadAttention> attention_ =
      add<nn::MultiHeadAttention>("attention", 8, 2);
  std::shared_ptr<nn::Linear> head_ = add<nn::Linear>("head", 8, 1);
};

TEST(Training, ACompiledStepLearnsExclusiveOr) {
  default_generator().seed(0);
  nn::Sequential network;
  network.append<nn::Linear>(2, 16).append<nn::Function>(gelu).append<nn::Linear>(16, 2);
  const optim::Adam optimizer(network.parameters(), {.learning_rate = 0.05});
  const Compiled step = compile([&](std::span<const Tensor> batch) {
    return std::vector{optimizer.minimize(nn::cross_entropy(network(batch[0]), batch[1]))};
  });
  const std::vector batch{tensor(Array::of<float>({4, 2}, {0, 0, 0, 1, 1, 0, 1, 1})),
                          tensor(Array::of<int64_t>({4}, {0, 1, 1, 0}))};
  for (int i = 0; i < 100; ++i) step(batch);
  EXPECT_LT(number(step(batch)[0]), 0.01);
  EXPECT_EQ(step.trace_count(), 1);
  EXPECT_EQ(network.named_parameters().back().first, "2.bias");
}

TEST(Training, ABackwardPassRunsNothingOnTheReference) {
  nn::Sequential network;
  network.append<nn::Conv>(3, 8, Shape{3, 3}, nn::ConvOptions{.stride = {2}, .padding = {1}})
      .append<nn::BatchNorm>(8)
      .append<nn::Function>([](const Tensor& x) { return nn::max_pool(relu(x), {2, 2}); })
      .append<nn::Conv>(8, 8, Shape{3, 3}, nn::ConvOptions{.groups = 8, .same = true})
      .append<nn::Function>([](const Tensor& x) { return nn::average_pool(x, {2, 2}); })
      .append<nn::Function>([](const Tensor& x) { return reshape(x, {4, -1, 8}); })
      .append<nn::Dropout>(0.1)
      .append<Block>();
  const Tensor y = network(randn(DType::f32, {4, 3, 16, 16}));
  const Tensor loss = nn::cross_entropy(squeeze(y, 2), zeros(DType::i64, {4}));
  const GraphReport report =
      report_graph(grad(loss, optim::SGD(network.parameters()).parameters()));
  ASSERT_FALSE(report.plan.kernels.empty());
  for (const auto& kernel : report.plan.kernels)
    EXPECT_NE(kernel.name, "reference") << kernel.detail;
}

TEST(Training, AFailedStepChangesNothing) {
  const nn::Linear layer(2, 2);
  const optim::Adam optimizer(layer.parameters());
  const std::vector<double> before = evaluate(optimizer.parameters()[0]).to_doubles();
  const Tensor logits = layer(ones(DType::f32, {1, 2}));
  const Tensor label = tensor(Array::of<int64_t>({1}, {2}));
  EXPECT_REFUSAL(bad_input, "2", optimizer.minimize(nn::cross_entropy(logits, label)));
  EXPECT_EQ(evaluate(optimizer.parameters()[0]).to_doubles(), before);
}

}  // namespace
}  // namespace tercel
