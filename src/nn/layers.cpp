#include <array>
#include <cmath>

#include "core/fail.h"
#include "ops/attention.h"
#include "tercel/evaluate.h"
#include "tercel/nn.h"

namespace tercel::nn {
namespace {

constexpr double usual_epsilon = 1e-5;

Variable starting_at(const Tensor& value) {
  if (!is_tracing()) compute(value);
  return Variable(value);
}

Variable filled(const Shape& shape, double value, const Placement& placement) {
  return starting_at(full(placement.dtype, shape, value, placement.device));
}

Variable within(double bound, const Shape& shape, const Placement& placement) {
  return starting_at(
      uniform(placement.dtype, shape, -bound, bound, default_generator(), placement.device));
}

/// Both are uniform within 1 / sqrt(the weights of one entry of the first axis).
void add_weights(Module& layer, const Shape& shape, std::optional<int64_t> biases,
                 const Placement& placement) {
  const int64_t fan_in = element_count(shape.range(1, shape.size()));
  const double bound = fan_in > 0 ? 1 / std::sqrt(fan_in) : 0;
  layer.add_parameter("weight", within(bound, shape, placement));
  if (biases) layer.add_parameter("bias", within(bound, {*biases}, placement));
}

std::optional<int64_t> count_if(bool present, int64_t count) {
  return present ? std::optional(count) : std::nullopt;
}

Shape filter_shape(int64_t whole, int64_t grouped, Shape size, int64_t groups) {
  require(groups > 0 && whole % groups == 0 && grouped % groups == 0,
          "{} and {} channels do not divide into {} groups", whole, grouped, groups);
  require(!size.empty(), "a convolution needs at least one spatial axis");
  size.insert(0, grouped / groups);
  size.insert(0, whole);
  return size;
}

void add_affine(Module& layer, const Shape& shape, const NormOptions& options,
                const Placement& placement) {
  if (options.weight) layer.add_parameter("weight", filled(shape, 1, placement));
  if (options.bias) layer.add_parameter("bias", filled(shape, 0, placement));
}

double checked_ratio(double ratio) {
  require(ratio >= 0 && ratio <= 1, "a dropout ratio must be in [0, 1], not {}", ratio);
  return ratio;
}

}  // namespace

Linear::Linear(int64_t inputs, int64_t outputs, bool bias, const Placement& placement) {
  add_weights(*this, {outputs, inputs}, count_if(bias, outputs), placement);
}

Tensor Linear::forward(const Tensor& x) const { return linear(x, get("weight"), get("bias")); }

Conv::Conv(int64_t inputs, int64_t outputs, const Shape& size, const ConvOptions& options,
           bool bias, const Placement& placement)
    : options_(options) {
  add_weights(*this, filter_shape(outputs, inputs, size, options.groups), count_if(bias, outputs),
              placement);
}

Tensor Conv::forward(const Tensor& x) const {
  return convolution(x, get("weight"), get("bias"), options_);
}

ConvTranspose::ConvTranspose(int64_t inputs, int64_t outputs, const Shape& size,
                             const ConvOptions& options, bool bias, const Placement& placement)
    : options_(options) {
  add_weights(*this, filter_shape(inputs, outputs, size, options.groups), count_if(bias, outputs),
              placement);
}

Tensor ConvTranspose::forward(const Tensor& x) const {
  return transposed_convolution(x, get("weight"), get("bias"), options_);
}

Embedding::Embedding(int64_t count, int64_t features, std::optional<int64_t> padding_index,
                     const Placement& placement)
    : padding_index_(padding_index) {
  Tensor rows = randn(placement.dtype, {count, features}, default_generator(), placement.device);
  if (padding_index) {
    const int64_t row = *padding_index < 0 ? *padding_index + count : *padding_index;
    rows = update(rows, full(placement.dtype, {1, features}, 0), 0, row);
  }
  add_parameter("weight", starting_at(rows));
}

Tensor Embedding::forward(const Tensor& indices) const {
  return embedding(indices, get("weight"), padding_index_);
}

LayerNorm::LayerNorm(const Shape& shape, const NormOptions& options, const Placement& placement)
    : shape_(shape), epsilon_(options.epsilon.value_or(usual_epsilon)) {
  add_affine(*this, shape, options, placement);
}

Tensor LayerNorm::forward(const Tensor& x) const {
  return layer_norm(x, shape_, get("weight"), get("bias"), epsilon_);
}

RMSNorm::RMSNorm(const Shape& shape, const NormOptions& options, const Placement& placement)
    : shape_(shape), epsilon_(options.epsilon) {
  add_affine(*this, shape, {.weight = options.weight, .bias = false}, placement);
}

Tensor RMSNorm::forward(const Tensor& x) const {
  return rms_norm(x, shape_, get("weight"), epsilon_);
}

GroupNorm::GroupNorm(int64_t groups, int64_t channels, const NormOptions& options,
                     const Placement& placement)
    : groups_(groups), epsilon_(options.epsilon.value_or(usual_epsilon)) {
  require(groups > 0 && channels % groups == 0, "{} channels do not divide into {} groups",
          channels, groups);
  add_affine(*this, {channels}, options, placement);
}

Tensor GroupNorm::forward(const Tensor& x) const {
  return group_norm(x, groups_, get("weight"), get("bias"), epsilon_);
}

BatchNorm::BatchNorm(int64_t channels, const NormOptions& options, double momentum,
                     const Placement& placement)
    : epsilon_(options.epsilon.value_or(usual_epsilon)), momentum_(momentum) {
  require(momentum >= 0 && momentum <= 1, "a momentum must be in [0, 1], not {}", momentum);
  add_affine(*this, {channels}, options, placement);
  add_buffer("running_mean", filled({channels}, 0, placement));
  add_buffer("running_var", filled({channels}, 1, placement));
  add_buffer("num_batches_tracked", filled({}, 0, {DType::i64, placement.device}));
}

Tensor BatchNorm::forward(const Tensor& x) const {
  const Moments running{get("running_mean"), get("running_var")};
  require(x.rank() >= 2 && x.extent(1) == running.mean.size(),
          "a batch norm over {} channels cannot take an input of shape {}", running.mean.size(),
          x.shape());
  if (!is_training()) return batch_norm(x, running, get("weight"), get("bias"), epsilon_);

  const int64_t count = x.size() / std::max<int64_t>(x.extent(1), 1);
  require(count > 1, "training needs more than one value a channel, which {} lacks", x.shape());
  const Moments moments = batch_moments(x);
  const auto approach = [&](std::string_view name, const Tensor& target) {
    const Tensor old = get(name);
    find(name)->set(old * (1 - momentum_) + cast(target, old.dtype()) * momentum_);
  };
  approach("running_mean", moments.mean);
  approach("running_var", moments.variance * (count / (count - 1.0)));
  find("num_batches_tracked")->set(get("num_batches_tracked") + 1);
  return batch_norm(x, moments, get("weight"), get("bias"), epsilon_);
}

MultiHeadAttention::MultiHeadAttention(int64_t features, int64_t heads, double dropout, bool bias,
                                       const Placement& placement)
    : heads_(heads), dropout_(checked_ratio(dropout)) {
  require(features > 0 && heads > 0 && features % heads == 0,
          "{} features do not divide into {} heads", features, heads);
  // Glorot's bound, for the three projections as one matrix.
  const double bound = std::sqrt(6.0 / (4 * features));
  add_parameter("in_proj_weight", within(bound, {3 * features, features}, placement));
  const auto output = add<Linear>("out_proj", features, features, false, placement);
  if (!bias) return;
  add_parameter("in_proj_bias", filled({3 * features}, 0, placement));
  output->add_parameter("bias", filled({features}, 0, placement));
}

Tensor MultiHeadAttention::attend(const Tensor& query, const Tensor& key, const Tensor& value,
                                  const Tensor& mask, bool causal) const {
  const Tensor weight = get("in_proj_weight");
  const Tensor bias = get("in_proj_bias");
  const int64_t features = weight.extent(1);
  const auto third = [&](const Tensor& x, int64_t axis, int64_t part) {
    return x ? slice(x, axis, part * features, features) : Tensor();
  };
  std::array parts{query, key, value};
  for (const Tensor& part : parts) {
    require(part.rank() == 3, "expected [batch, positions, features], not {}", part.shape());
  }
  const bool is_self = &query.node() == &key.node() && &key.node() == &value.node();
  const Tensor all = is_self ? linear(query, weight, bias) : Tensor();
  for (int64_t i = 0; i < 3; ++i) {
    parts[i] = ops::split_heads(
        is_self ? third(all, 2, i) : linear(parts[i], third(weight, 0, i), third(bias, 0, i)),
        heads_);
  }
  const Tensor mixed = scaled_dot_product_attention(
      parts[0], parts[1], parts[2],
      {.mask = mask, .causal = causal, .dropout = dropout_ > 0 && is_training() ? dropout_ : 0});
  require(!children().empty(), "the attention has lost its out_proj");
  return children().front().second->forward(ops::merge_heads(mixed));
}

Dropout::Dropout(double ratio) : ratio_(checked_ratio(ratio)) {}

Tensor Dropout::forward(const Tensor& x) const { return is_training() ? dropout(x, ratio_) : x; }

}  // namespace tercel::nn
