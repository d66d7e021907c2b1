#pragma once

#include "ops/axes.h"

namespace tercel::ops {

/// The int64 position of the first largest or smallest element along `axis`, which stays.
inline Tensor position_of_extreme(const Tensor& x, int64_t axis, bool largest) {
  // NaN sorts as the largest, and has to win in either direction, as it does in a reduction.
  const bool negated = !largest && is_float(x.dtype());
  return argsort(negated ? -x : x, axis, 1, largest || negated);
}

struct Running {
  bool exclusive = false;  ///< Whether each total leaves out its own element.
  bool reverse = false;
};

Tensor running_sum(const Tensor& x, int64_t axis, const Running& running);
Tensor running_product(const Tensor& x, int64_t axis, const Running& running);

}  // namespace tercel::ops
