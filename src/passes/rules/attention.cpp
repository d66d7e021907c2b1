#include <cmath>

#include "core/shapes.h"
#include "passes/match.h"
#include "passes/rules/rules.h"
#include "tercel/functions.h"

namespace tercel::rules {
namespace {

/// [batch, heads, 1, positions, features], if `x` is that with each head repeated.
Tensor before_repetition(const Tensor& x) {
  if (!is<kind::Reshape>(x) || !is<kind::Broadcast>(input_of(x)) || x.rank() != 4) return {};
  const Shape& repeated = input_of(x).shape();
  const Tensor& source = input_of(input_of(x));
  if (repeated.size() != 5 || repeated[0] != x.extent(0) ||
      repeated.range(3, 5) != x.shape().range(2, 4))
    return {};
  return source.shape() == Shape{repeated[0], repeated[1], 1, repeated[3], repeated[4]} ? source
                                                                                        : Tensor();
}

}  // namespace

// softmax(scale * (q @ k) + mask) @ v, with the scale in any of its places
Tensor fuse_attention(const Tensor& x, const Context& context) {
  if (!is<kind::MatMul>(x)) return {};
  const Tensor& weights = input_of(x, 0);
  const auto* softmax = as<kind::Softmax>(weights);
  if (softmax == nullptr || softmax->logarithm || softmax->axis != weights.rank() - 1) return {};

  const auto is_product = [&](const Tensor& y) {
    return y.shape() == weights.shape() && is<kind::MatMul>(without_scalar_factors(y).base);
  };
  const Tensor& logits = input_of(weights);
  const auto [scores, mask] =
      sides_of(logits, BinaryFunction::add, is_product).value_or(Sides{logits, {}});
  if (!is_product(scores) || context.is_shared(weights) || context.is_shared(logits)) return {};

  const Scaled product = without_scalar_factors(scores);
  const Scaled query = without_scalar_factors(input_of(product.base, 0));
  const Scaled key = without_scalar_factors(input_of(product.base, 1));
  const double scale = product.factor * query.factor * key.factor;
  // Constant keys or values are better off packed once, as the weights of a matmul.
  if (is_constant(key.base) || is_constant(input_of(x, 1))) return {};
  if (!std::isnormal(static_cast<float>(scale))) return {};
  return attention(query.base, matrix_transpose(key.base), input_of(x, 1), scale, mask);
}

// Grouped-query models repeat each key and value head, which would copy the whole cache at each
// token. The queries are grouped instead, and the repetition becomes a broadcast.
Tensor share_repeated_heads(const Tensor& x, const Context&) {
  if (!is<kind::Attention>(x) || x.rank() != 4 || x.size() == 0) return {};
  const Tensor key = before_repetition(input_of(x, 1));
  const Tensor value = before_repetition(input_of(x, 2));
  if (!key || !value || key.extent(1) != value.extent(1)) return {};
  if (input_of(x, 1).extent(1) != x.extent(1) || input_of(x, 2).extent(1) != x.extent(1)) return {};
  const auto grouped = [&](const Tensor& y) {
    Shape shape = broadcast_shapes(y.shape(), {1, 1, 1, 1});
    const int64_t heads = shape[1] == 1 ? 1 : key.extent(1);
    shape[1] /= heads;
    shape.insert(1, heads);
    return reshape(y, shape);
  };
  const Tensor mask = inputs_of(x).size() > 3 ? grouped(input_of(x, 3)) : Tensor();
  return reshape(attention(grouped(input_of(x)), key, value, as<kind::Attention>(x)->scale, mask),
                 x.shape());
}

}  // namespace tercel::rules
