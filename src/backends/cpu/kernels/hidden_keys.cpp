#include "backends/cpu/kernels/hidden_keys.h"

#include <cmath>

namespace tercel::cpu {
namespace {

// The exponential of a number this far below 0 is 0 in f32.
constexpr double vanishing_gap = 104;
// Sums below this do not overflow.
constexpr double most_sum = 1e30;

}  // namespace

int64_t HiddenKeys::needed(const Rows& queries, const Rows& mask) {
  const float last = mask.first[(mask.count - 1) * mask.stride + mask.length - 1];
  if (!(last < -vanishing_gap)) return mask.length;

  if (!largest_) largest_ = largest_magnitude(keys_and_values_);
  const double largest_query = largest_magnitude(extremes(ReduceFunction::max, queries)) +
                               largest_magnitude(extremes(ReduceFunction::min, queries));
  const double largest_sum = *largest_ * largest_query * static_cast<double>(queries.length);
  const double largest_score = largest_sum * std::abs(scale_);
  if (!(largest_sum + largest_score < most_sum)) return mask.length;

  // Each query has a key whose mask is at least `best`.
  const double best = routines_.reduce_row(ReduceFunction::max,
                                           extremes(ReduceFunction::min, mask).data(), mask.length);
  const double rounding = 1e-3 * (std::abs(best) + largest_score);
  const double hidden_below = best - 2 * largest_score - rounding - vanishing_gap;
  const std::span<const float> highest = extremes(ReduceFunction::max, mask);
  int64_t count = mask.length;
  while (highest[count - 1] < hidden_below) --count;
  return count;
}

std::span<const float> HiddenKeys::extremes(ReduceFunction function, const Rows& rows) const {
  routines_.reduce_columns(function, {rows.first, rows.stride == 0 ? 1 : rows.count, rows.stride,
                                      rows.length, scratch_, 1});
  return {scratch_, static_cast<size_t>(rows.length)};
}

double HiddenKeys::largest_magnitude(std::span<const float> values) const {
  const double high = routines_.reduce_row(ReduceFunction::max, values.data(), std::ssize(values));
  const double low = routines_.reduce_row(ReduceFunction::min, values.data(), std::ssize(values));
  return high < -low ? -low : high;
}

}  // namespace tercel::cpu
