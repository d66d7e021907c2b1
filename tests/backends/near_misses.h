#pragma once

#include "backends/case.h"

namespace tercel::testing {

/// A `Source` that also chooses shapes and kinds of operand.
class Dice : public Source {
 public:
  using Source::Source;

  bool chance(int64_t one_in) { return between(1, one_in) == 1; }
  int64_t extent() { return chance(60) ? 0 : chance(5) ? between(15, 37) : between(1, 7); }

  /// An input or a weight, and now and then one with NaN and infinities.
  Tensor fresh(const Shape& shape) {
    if (chance(12) && element_count(shape) > 0) return poisoned(shape);
    return chance(3) ? weight(shape) : input(shape);
  }
};

/// A float tensor of moderate values, from a pattern that some rewrite rule matches, or one that
/// differs from it in a way that matters. Its intermediates are appended to `inner`.
Tensor pattern_or_near_miss(Dice& dice, Tensors& inner);

}  // namespace tercel::testing
