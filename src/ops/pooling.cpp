#include "ops/pooling.h"

#include "ops/axes.h"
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

/// What the window sees, as [batch, channels, places, taps, places, taps, ...].
Tensor unfolded(Tensor x, const Window& window, const Shape& pooled, double padding) {
  for (int i = window.size() - 1; i >= 0; --i) {
    const WindowAxis& axis = window[i];
    const Tensor taps =
        expand_dims(iota(pooled[i + 2]), 1) * axis.stride + iota(axis.size) * axis.dilation;
    x = take(pad_axis(x, i + 2, axis.pad_before, axis.pad_after, padding), taps, i + 2);
  }
  return x;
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

Tensor max_pool_offsets(const Tensor& x, const Window& window) {
  Tensor largest = max_pool(x, window);
  const Shape pooled = largest.shape();
  Axes tap_axes;
  for (int i = 0; i < window.size(); ++i) {
    tap_axes.push_back(3 + 2 * i);
    largest = expand_dims(largest, tap_axes.back());
  }
  const auto nowhere = static_cast<double>(x.size());
  const Tensor seen = unfolded(x, window, pooled, 0);
  const Tensor offsets = unfolded(reshape(iota(x.size()), x.shape()), window, pooled, nowhere);
  return min(where(bitwise_or(equal(seen, largest), isnan(seen)), offsets, nowhere), tap_axes);
}

}  // namespace tercel::ops
