#include <cmath>

#include "passes/match.h"
#include "passes/rules/rules.h"
#include "tercel/functions.h"

namespace tercel::rules {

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

}  // namespace tercel::rules
