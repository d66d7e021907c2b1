#include <cmath>

#include "core/fail.h"
#include "ops/activations.h"
#include "ops/attention.h"
#include "ops/indexing.h"
#include "ops/random.h"
#include "tercel/grad.h"
#include "tercel/nn_functions.h"

namespace tercel::nn {
namespace {

/// What the options add to the scores, or no tensor.
Tensor bias_of(const AttentionOptions& options, const Tensor& query, const Tensor& key) {
  const Tensor hidden = scalar(query.dtype(), -HUGE_VAL);
  Tensor bias = options.mask;
  if (bias && bias.dtype() == DType::boolean) bias = where(bias, 0, hidden);
  if (!options.causal) return bias;
  return where(ops::is_not_later(query.extent(-2), key.extent(-2), 0), bias ? Operand(bias) : 0.0,
               hidden);
}

}  // namespace

Tensor linear(const Tensor& x, const Tensor& weight, const Tensor& bias) {
  require(weight.rank() == 2 && x.rank() > 0 && x.extent(-1) == weight.extent(1),
          "a linear layer with weights of {} cannot take an input of shape {}", weight.shape(),
          x.shape());
  require(!bias || bias.shape() == Shape{weight.extent(0)},
          "a bias of {} does not fit weights of {}", bias ? bias.shape() : Shape(), weight.shape());
  const Tensor product = matmul(x, matrix_transpose(weight));
  return bias ? product + bias : product;
}

Tensor embedding(const Tensor& indices, const Tensor& weight,
                 std::optional<int64_t> padding_index) {
  require(is_integer(indices.dtype()), "an embedding takes integers, not {}", indices.dtype());
  require(weight.rank() == 2, "an embedding's weights are a matrix, not {}", weight.shape());
  const int64_t count = weight.extent(0);
  const Tensor rows = ops::from_the_start(indices, count);
  Tensor vectors = take(weight, rows, 0);
  if (!padding_index) return vectors;
  require(*padding_index >= -count && *padding_index < count,
          "the padding index {} is not one of {} rows", *padding_index, count);
  const Tensor is_padding = equal(rows, (*padding_index + count) % count);
  return where(expand_dims(is_padding, -1), detach(vectors), vectors);
}

Tensor dropout(const Tensor& x, double ratio, const Generator& generator) {
  require(is_float(x.dtype()), "dropout takes floats, not {}", x.dtype());
  if (ratio == 0) return x;
  return ratio == 1 ? x * 0 : ops::dropout(generator.next_key(device_of(x)), x, ratio).result;
}

Tensor scaled_dot_product_attention(const Tensor& query, const Tensor& key, const Tensor& value,
                                    const AttentionOptions& options) {
  const double scale = options.scale.value_or(1 / std::sqrt(query.extent(-1)));
  Tensor bias = bias_of(options, query, key);
  Tensor is_blind;
  if (options.mask && bias.rank() > 0) {
    is_blind = equal(max(bias, {-1}, true), -HUGE_VAL);
    bias = where(is_blind, 0, bias);
  }
  Tensor mixed;
  if (options.dropout == 0) {
    mixed = attention(query, key, value, scale, bias);
  } else {
    const Tensor scores = matmul(query * scale, matrix_transpose(key));
    mixed = matmul(dropout(softmax(bias ? scores + bias : scores, -1), options.dropout), value);
  }
  return is_blind ? where(is_blind, 0, mixed) : mixed;
}

Tensor elu(const Tensor& x, double alpha) { return ops::elu(x, alpha); }
Tensor softplus(const Tensor& x) { return ops::softplus(x); }
Tensor log_sigmoid(const Tensor& x) { return -ops::softplus(-x); }
Tensor hard_sigmoid(const Tensor& x) { return ops::hard_sigmoid(x, 1.0 / 6, 0.5); }
Tensor mish(const Tensor& x) { return x * tanh(ops::softplus(x)); }

}  // namespace tercel::nn
