#include "ops/reductions.h"

namespace tercel::ops {
namespace {

Tensor accumulated(Tensor (*function)(const Tensor&, int64_t), double neutral, Tensor x,
                   int64_t axis, const Running& running) {
  if (running.reverse) x = flip(x, axis);
  x = function(running.exclusive ? pad_axis(x, axis, 1, -1, neutral) : x, axis);
  return running.reverse ? flip(x, axis) : x;
}

}  // namespace

Tensor running_sum(const Tensor& x, int64_t axis, const Running& running) {
  return accumulated(cumulative_sum, 0, x, axis, running);
}

Tensor running_product(const Tensor& x, int64_t axis, const Running& running) {
  return accumulated(cumulative_prod, 1, x, axis, running);
}

}  // namespace tercel::ops
