#pragma once

// What the attention operators share. Heads are [batch, heads, positions, features].

#include <optional>

#include "tercel/functions.h"

namespace tercel::ops {

/// From [batch, positions, heads * features].
Tensor split_heads(const Tensor& x, int64_t heads);
Tensor merge_heads(const Tensor& x);

/// `x` after the positions of earlier calls, if there are any.
Tensor after_past(const Tensor& past, const Tensor& x);

/// A cache of `length` positions. For each item `b` of the batch it holds the first `starts[b]` of
/// `past`, then `x`, then zeros.
Tensor write_cache(const Tensor& past, const Tensor& x, const Tensor& starts, int64_t length);

/// Turns the first pairs of features, one for each column of the tables, which are [batch or 1,
/// positions, pairs]. A pair lies side by side if `interleaved`, and otherwise in two halves.
Tensor rotate(const Tensor& x, const Tensor& cosines, const Tensor& sines, bool interleaved);

/// Whether each query may see each key, where the first query is at position `start`.
Tensor is_not_later(int64_t queries, int64_t keys, const Operand& start);

/// Squeezes scores into (-cap, cap), unless `cap` is 0.
Tensor soft_cap(const Tensor& scores, double cap);

/// Queries, keys and values. Neighbouring query heads may share a head of the other two.
class Heads {
 public:
  /// The usual scale is 1 / sqrt(features).
  Heads(Tensor query, Tensor key, Tensor value, std::optional<double> scale);

  Shape score_shape() const;

  /// All of attention, with an optional `bias` added to the scores.
  Tensor attend(const Tensor& bias) const;

  // Its two products, for operators that change or return what lies between them.
  Tensor scores() const;
  Tensor mix(const Tensor& weights) const;

 private:
  Tensor grouped_product(const Tensor& by_query_head, const Tensor& by_key_head) const;

  Tensor query_;
  Tensor key_;
  Tensor value_;
  double scale_;
};

}  // namespace tercel::ops
