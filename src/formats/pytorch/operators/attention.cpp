#include "ops/attention.h"

#include <cmath>

#include "formats/pytorch/operators/common.h"
#include "graph/products.h"

namespace tercel::pytorch {
namespace {

Tensor as_bias(const Tensor& allowed, DType dtype) {
  return where(allowed, scalar(dtype, 0), -infinity);
}

Tensor scaled_attention(Args a) {
  expect_inference(a.real("dropout_p", 0) != 0);
  const Tensor query = a.self();
  const auto for_each_head = [&](const Tensor& x) {
    const bool is_shared = a.flag("enable_gqa") && x.extent(-3) > 0;
    return is_shared ? ops::repeat(x, -3, query.extent(-3) / x.extent(-3)) : x;
  };
  const Tensor key = for_each_head(a.tensor("key"));
  Tensor bias = a.optional("attn_mask");
  if (bias) {
    bias =
        bias.dtype() == DType::boolean ? as_bias(bias, query.dtype()) : cast(bias, query.dtype());
  }
  const kind::Attention settings{a.real("scale", 1 / std::sqrt(query.extent(-1))),
                                 static_cast<bool>(bias)};
  if (a.flag("is_causal")) {
    bias = with_bias(as_bias(ops::is_not_later(query.extent(-2), key.extent(-2), 0), query.dtype()),
                     bias);
  }
  return masked_attention(settings, query, key, for_each_head(a.tensor("value")), bias, {});
}

/// What the fast path of `nn.MultiheadAttention` is given. Its mask is true where a key is hidden.
class Layer {
 public:
  Layer(Args a, const Tensor& query, const Tensor& key, const Tensor& value)
      : a_(a), heads_(projected(query, 0), projected(key, 1), projected(value, 2), {}) {
    if (!a.has("mask")) return;
    Tensor hidden = a.as(DType::boolean, "mask");
    const bool is_by_key = a.integer("mask_type", 1) == 1 && hidden.rank() == 2;
    if (is_by_key) hidden = xp::expand_dims(hidden, {1, 2});
    bias_ = as_bias(logical_not(hidden), query.dtype());
  }

  Tensor output() const {
    return linear(ops::merge_heads(heads_.attend(bias_)), a_.tensor("proj_weight"),
                  a_.optional("proj_bias"));
  }

  Tensor weights() const { return softmax(with_bias(heads_.scores(), bias_), -1); }

 private:
  Tensor projected(const Tensor& x, int third) const {
    const auto part = [&](std::string_view name) {
      return a_.has(name) ? ops::select(ops::split_axis(a_.tensor(name), 0, 3), 0, third)
                          : Tensor();
    };
    return ops::split_heads(linear(x, part("qkv_weight"), part("qkv_bias")),
                            a_.integer("num_heads"));
  }

  Args a_;
  ops::Heads heads_;
  Tensor bias_;
};

Tensors multi_head_attention(Args a) {
  const Layer layer(a, a.self(), a.tensor("key"), a.tensor("value"));
  if (!a.flag("need_weights", true)) return {layer.output(), full(a.self().dtype(), {0}, 0)};
  return {layer.output(),
          a.flag("average_attn_weights", true) ? mean(layer.weights(), {1}) : layer.weights()};
}

Tensor encoder_layer(Args a) {
  const auto residual = [&](const Tensor& x, std::string_view weight, std::string_view bias,
                            const auto& block) {
    const auto normalized = [&](const Tensor& y) {
      return affine_layer_norm(y, 1, a.optional(weight), a.optional(bias), a.real("eps"));
    };
    return a.flag("norm_first") ? x + block(normalized(x)) : normalized(x + block(x));
  };
  const Tensor attended = residual(a.self(), "norm_weight_1", "norm_bias_1",
                                   [&](const Tensor& x) { return Layer(a, x, x, x).output(); });
  return residual(attended, "norm_weight_2", "norm_bias_2", [&](const Tensor& x) {
    const Tensor inner = linear(x, a.tensor("ffn_weight_1"), a.optional("ffn_bias_1"));
    return linear(a.flag("use_gelu") ? gelu(inner) : relu(inner), a.tensor("ffn_weight_2"),
                  a.optional("ffn_bias_2"));
  });
}

}  // namespace

Rows attention_rows() {
  return {
      {"scaled_dot_product_attention",
       "query, key, value, attn_mask, dropout_p, is_causal, scale, enable_gqa", scaled_attention},
      {"_scaled_dot_product_flash_attention_for_cpu",
       "query, key, value, dropout_p, is_causal, attn_mask, scale",
       [](Args a) { return Tensors{scaled_attention(a)}; }, Gives::pair},
      {"_native_multi_head_attention",
       "query, key, value, embed_dim, num_heads, qkv_weight, qkv_bias, proj_weight, proj_bias, "
       "mask, "
       "need_weights, average_attn_weights, mask_type",
       multi_head_attention, Gives::pair},
      {"_transformer_encoder_layer_fwd",
       "src, embed_dim, num_heads, qkv_weight, qkv_bias, proj_weight, proj_bias, use_gelu, "
       "norm_first, eps, norm_weight_1, norm_bias_1, norm_weight_2, norm_bias_2, ffn_weight_1, "
       "ffn_bias_1, ffn_weight_2, ffn_bias_2, mask, mask_type",
       encoder_layer},
  };
}

}  // namespace tercel::pytorch
