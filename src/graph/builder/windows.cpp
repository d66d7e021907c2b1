#include "graph/builder/windows.h"

#include "core/fail.h"
#include "graph/node.h"
#include "tercel/functions.h"

namespace tercel {
namespace {

/// The shape of `x` with each spatial extent replaced by the number of places for the window.
Shape slid_shape(const Tensor& x, const Window& window) {
  check_window(window, x);
  Shape shape = x.shape();
  for (int i = 0; i < window.size(); ++i) {
    const WindowAxis& axis = window[i];
    const int64_t padded = axis.pad_before + shape[i + 2] + axis.pad_after;
    require(padded >= axis.reach(), "a window that spans {} does not fit in axis {} of {}",
            axis.reach(), i + 2, x.shape());
    shape[i + 2] = (padded - axis.reach()) / axis.stride + 1;
  }
  return shape;
}

Tensor pool(kind::Pool::Function function, const Tensor& x, const Window& window) {
  require(is_float(x.dtype()) || is_integer(x.dtype()), "pooling takes numbers, not {}", x.dtype());
  const Shape shape = slid_shape(x, window);
  // No weights vouch for a pool's size, so a few bytes could ask for hours of work on padding.
  const int64_t most_taps = 65536 + 16 * element_count(x.shape().range(2, x.rank()));
  if (tap_count(window) > most_taps) {
    fail(ErrorCode::unsupported, "a pool over {} may have {} taps, not {}", x.shape(), most_taps,
         tap_count(window));
  }
  return make_node(kind::Pool{function, window}, {x}, x.dtype(), shape);
}

/// What the window sees, as [batch, channels, places, taps, places, taps, ...].
Tensor unfolded(Tensor x, const Window& window, const Shape& pooled, double padding) {
  for (int i = window.size() - 1; i >= 0; --i) {
    const WindowAxis& axis = window[i];
    const Tensor taps =
        expand_dims(iota(pooled[i + 2]), 1) * axis.stride + iota(axis.size) * axis.dilation;
    Shape before = Shape::filled(x.rank(), 0);
    Shape after = before;
    before[i + 2] = axis.pad_before;
    after[i + 2] = axis.pad_after;
    x = take(pad(x, before, after, padding), taps, i + 2);
  }
  return x;
}

}  // namespace

void check_window(const Window& window, const Tensor& x) {
  require(!window.empty() && x.rank() == window.size() + 2,
          "a window over {} axes does not fit an input of shape {}", window.size(), x.shape());
  const auto within = [](int64_t value, int64_t least) {
    return value >= least && value < int64_t{1} << 31;
  };
  for (const WindowAxis& axis : window) {
    require(within(axis.size, 1) && within(axis.stride, 1) && within(axis.dilation, 1) &&
                within(axis.pad_before, 0) && within(axis.pad_after, 0),
            "a window cannot have size {}, stride {}, dilation {} and padding {}, {}", axis.size,
            axis.stride, axis.dilation, axis.pad_before, axis.pad_after);
  }
}

int64_t tap_count(const Window& window) {
  Shape sizes;
  for (const WindowAxis& axis : window) sizes.push_back(axis.size);
  return element_count(sizes);
}

Tensor conv(const Tensor& x, const Tensor& weights, const Window& window, int64_t groups) {
  require(x.dtype() == weights.dtype() && x.dtype() != DType::boolean,
          "conv takes numbers of one type, not {} and {}", x.dtype(), weights.dtype());
  Shape shape = slid_shape(x, window);
  require(groups > 0 && weights.rank() == x.rank() && weights.extent(0) % groups == 0 &&
              shape[1] % groups == 0 && weights.extent(1) == shape[1] / groups,
          "weights of {} in {} groups do not fit an input of shape {}", weights.shape(), groups,
          x.shape());
  for (int i = 0; i < window.size(); ++i) {
    require(window[i].size == weights.extent(i + 2),
            "weights of {} do not fit a window of size {} on axis {}", weights.shape(),
            window[i].size, i + 2);
  }
  shape[1] = weights.extent(0);
  if (weights.extent(1) == 0) return full(x.dtype(), shape, 0);
  return make_node(kind::Conv{window, groups}, {x, weights}, x.dtype(), shape);
}

Tensor max_pool(const Tensor& x, const Window& window) {
  return pool(kind::Pool::Function::max, x, window);
}

Tensor sum_pool(const Tensor& x, const Window& window) {
  return pool(kind::Pool::Function::sum, x, window);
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

}  // namespace tercel
