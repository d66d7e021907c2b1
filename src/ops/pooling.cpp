#include "ops/pooling.h"

#include "ops/normalization.h"
#include "ops/precision.h"

namespace tercel::ops {
namespace {

/// What an average divides by, in a shape that broadcasts.
Tensor tap_counts(const Tensor& x, Window window, const Window& counted) {
  Shape extents{1, 1};
  double taps = 1;
  bool uniform = true;
  for (int i = 0; i < window.size(); ++i) {
    const WindowAxis padding = counted.empty() ? WindowAxis{} : counted[i];
    const int64_t before = std::min(padding.pad_before, window[i].pad_before);
    const int64_t after = std::min(padding.pad_after, window[i].pad_after);
    extents.push_back(before + x.extent(i + 2) + after);
    window[i].pad_before -= before;
    window[i].pad_after -= after;
    uniform &= window[i].pad_before == 0 && window[i].pad_after == 0;
    taps *= static_cast<double>(window[i].size);
  }
  return uniform ? scalar(x.dtype(), taps) : sum_pool(full(x.dtype(), extents, 1), window);
}

}  // namespace

Tensor average_pool(const Tensor& x, const Window& window, const Window& counted) {
  const Tensor wide = widened(x);
  const Tensor totals = sum_pool(wide, window);
  return cast(totals / tap_counts(wide, window, counted), x.dtype());
}

Tensor norm_pool(const Tensor& x, const Window& window, double p) {
  return cast(root(sum_pool(magnitude_power(widened(x), p), window), p), x.dtype());
}

}  // namespace tercel::ops
