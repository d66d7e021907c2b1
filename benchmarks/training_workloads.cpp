// Whole training steps. benchmarks/training.py has the same networks.

#include "benchmarks/tensor_workloads.h"
#include "tercel/modes.h"
#include "tercel/optimizers.h"

namespace workloads {
namespace {

using namespace tercel;

Tensor classes(const Shape& shape, int64_t count) {
  return cast(uniform(DType::f32, shape, 0, static_cast<double>(count)), DType::i64);
}

/// The network gives a row of scores for each label.
TensorFunction step_of(const std::shared_ptr<nn::Module>& network,
                       const std::shared_ptr<optim::Optimizer>& optimizer) {
  return [=](std::span<const Tensor> batch) {
    const ModeScope scope = record(modes().eager || modes().record);
    return std::vector{optimizer->minimize(nn::cross_entropy((*network)(batch[0]), batch[1]))};
  };
}

Workload cnn() {
  default_generator().seed(0);
  const auto pooled = [](const Tensor& x) { return nn::max_pool(relu(x), {2, 2}); };
  const auto network = std::make_shared<nn::Sequential>();
  network->append<nn::Conv>(1, 32, Shape{3, 3}, nn::ConvOptions{.padding = {1}})
      .append<nn::Function>(pooled)
      .append<nn::Conv>(32, 64, Shape{3, 3}, nn::ConvOptions{.padding = {1}})
      .append<nn::Function>(pooled)
      .append<nn::Function>([](const Tensor& x) { return reshape(x, {x.extent(0), -1}); })
      .append<nn::Linear>(64 * 7 * 7, 128)
      .append<nn::Function>(relu)
      .append<nn::Linear>(128, 10);
  const optim::SgdOptions options{.momentum = 0.9};
  return {step_of(network, std::make_shared<optim::SGD>(network->parameters(), options)),
          {randn(DType::f32, {64, 1, 28, 28}), classes({64}, 10)}};
}

constexpr int64_t words = 256;
constexpr int64_t positions = 64;
constexpr int64_t width = 128;

class Block : public nn::Module {
 public:
  Tensor forward(const Tensor& x) const override {
    const Tensor seen = (*first_norm_)(x);
    const Tensor y = x + attention_->attend(seen, seen, seen, {}, true);
    return y + (*down_)(gelu((*up_)((*second_norm_)(y))));
  }

 private:
  std::shared_ptr<Module> first_norm_ = add<nn::LayerNorm>("first_norm", Shape{width});
  std::shared_ptr<nn::MultiHeadAttention> attention_ =
      add<nn::MultiHeadAttention>("attention", width, 4);
  std::shared_ptr<Module> second_norm_ = add<nn::LayerNorm>("second_norm", Shape{width});
  std::shared_ptr<Module> up_ = add<nn::Linear>("up", width, 4 * width);
  std::shared_ptr<Module> down_ = add<nn::Linear>("down", 4 * width, width);
};

class Positions : public nn::Module {
 public:
  Tensor forward(const Tensor& x) const override { return x + table_.get(); }

 private:
  Variable table_ = add_parameter("table", Variable(zeros(DType::f32, {positions, width})));
};

Workload transformer() {
  default_generator().seed(0);
  const auto network = std::make_shared<nn::Sequential>();
  network->append<nn::Embedding>(words, width)
      .append<Positions>()
      .append<Block>()
      .append<Block>()
      .append<nn::LayerNorm>(Shape{width})
      .append<nn::Linear>(width, words)
      .append<nn::Function>([](const Tensor& x) { return reshape(x, {-1, words}); });
  return {step_of(network, std::make_shared<optim::AdamW>(network->parameters())),
          {classes({16, positions}, words), classes({16 * positions}, words)}};
}

[[maybe_unused]] const bool added = add({{"cnn", cnn}, {"transformer", transformer}});

}  // namespace
}  // namespace workloads
