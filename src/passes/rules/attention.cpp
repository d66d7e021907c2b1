#include <cmath>

#include "core/shapes.h"
#include "graph/products.h"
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

Tensor before_broadcast(const Tensor& x) { return is<kind::Broadcast>(x) ? input_of(x) : x; }

/// Whether a reshape only regroups the axes before the last two.
bool regroups_heads(const Tensor& x) {
  return is<kind::Reshape>(x) && x.rank() >= 2 && input_of(x).rank() >= 2 &&
         x.extent(-2) == input_of(x).extent(-2) && x.extent(-1) == input_of(x).extent(-1);
}

/// where(kept, product, 0) + mask. The last two are optional.
struct Logits {
  Tensor product;
  Tensor mask;
  Tensor kept;
  bool adds = false;  ///< Whether the mask is more than 0 where the scores are kept.
};

std::optional<Logits> as_logits(const Tensor& x, int depth_left = 4) {
  if (is<kind::MatMul>(without_scalar_factors(x).base)) return Logits{x};
  if (depth_left == 0) return {};
  if (regroups_heads(x)) {
    std::optional<Logits> logits = as_logits(input_of(x), depth_left - 1);
    if (!logits) return {};
    for (Tensor* part : {&logits->mask, &logits->kept}) {
      if (*part) *part = reshape(broadcast_to(*part, input_of(x).shape()), x.shape());
    }
    return logits;
  }
  const bool selects = is<kind::Select>(x);
  if (!selects && !is(x, BinaryFunction::add)) return {};
  const size_t first = selects ? 1 : 0;
  for (const size_t side : {0, 1}) {
    const Tensor& inner = input_of(x, first + side);
    std::optional<Logits> logits =
        inner.shape() == x.shape() ? as_logits(inner, depth_left - 1) : std::nullopt;
    // Two addends would round differently if they were summed first.
    if (!logits || (!selects && logits->adds)) continue;
    const Tensor other = before_broadcast(input_of(x, first + 1 - side));
    if (selects) {
      const Tensor condition = before_broadcast(input_of(x));
      const Tensor kept = side == 0 ? condition : logical_not(condition);
      logits->mask = where(kept, logits->mask ? logits->mask : scalar(x.dtype(), 0), other);
      logits->kept = logits->kept ? bitwise_and(logits->kept, kept) : kept;
    } else {
      logits->mask = logits->mask ? logits->mask + other : other;
      logits->adds = true;
    }
    return logits;
  }
  return {};
}

/// `y`, if `x` is where(isnan(y), 0, y).
Tensor before_nan_guard(const Tensor& x) {
  if (!is<kind::Select>(x) || !is(input_of(x), UnaryFunction::isnan)) return {};
  const Tensor& y = input_of(x, 2);
  const bool guards = same(input_of(input_of(x)), y) && y.shape() == x.shape() &&
                      scalar_value(before_broadcast(input_of(x, 1))) == 0;
  return guards ? y : Tensor();
}

/// The keys, from their transpose. PyTorch's exporter merges the batch and the heads for that,
/// which would copy them.
Tensor untransposed(const Tensor& x) {
  Tensor keys = matrix_transpose(x);
  if (!regroups_heads(x) || !is<kind::Transpose>(input_of(x))) return keys;
  return reshape(matrix_transpose(input_of(x)), keys.shape());
}

}  // namespace

// softmax(scale * (q @ k)) @ v, with the scale in any of its places, and masks that are added to
// the scores or chosen in their place
Tensor fuse_attention(const Tensor& x, const Context& context) {
  if (!is<kind::MatMul>(x) || context.is_shared(input_of(x))) return {};
  const Tensor guarded = before_nan_guard(input_of(x));
  const Tensor& weights = guarded ? guarded : input_of(x);
  const auto* softmax = as<kind::Softmax>(weights);
  if (softmax == nullptr || softmax->logarithm || softmax->axis != weights.rank() - 1) return {};
  const std::optional<Logits> logits = as_logits(input_of(weights));
  if (!logits || logits->product.shape() != weights.shape() || context.is_shared(input_of(weights)))
    return {};

  const Scaled product = without_scalar_factors(logits->product);
  const Scaled query = without_scalar_factors(input_of(product.base, 0));
  const Scaled key = without_scalar_factors(input_of(product.base, 1));
  const double scale = product.factor * query.factor * key.factor;
  // Constant keys or values are better off packed once, as the weights of a matmul.
  if (is_constant(key.base) || is_constant(input_of(x, 1))) return {};
  if (!std::isnormal(static_cast<float>(scale))) return {};
  return masked_attention({scale, static_cast<bool>(guarded)}, query.base, untransposed(key.base),
                          input_of(x, 1), logits->mask, logits->kept);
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
  const auto mask = [&](size_t index) {
    return index < inputs_of(x).size() ? grouped(input_of(x, index)) : Tensor();
  };
  return reshape(
      masked_attention(*as<kind::Attention>(x), grouped(input_of(x)), key, value, mask(3), mask(4)),
      x.shape());
}

}  // namespace tercel::rules
