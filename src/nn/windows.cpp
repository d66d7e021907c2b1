#include "graph/builder/windows.h"

#include <algorithm>

#include "core/fail.h"
#include "core/shapes.h"
#include "ops/axes.h"
#include "ops/conv_transpose.h"
#include "ops/padding.h"
#include "ops/pooling.h"
#include "ops/precision.h"
#include "tercel/nn_functions.h"

namespace tercel::nn {
namespace {

Shape for_each_axis(const Shape& list, int count, std::string_view name) {
  require(list.size() == 1 || list.size() == count, "the {} {} does not fit {} spatial axes", name,
          list, count);
  return list.size() == count ? list : Shape::filled(count, list[0]);
}

Window window_of(const Shape& size, const Shape& stride, const Shape& padding,
                 const Shape& dilation) {
  const Shape strides = for_each_axis(stride, size.size(), "stride");
  const Shape margins = for_each_axis(padding, size.size(), "padding");
  const Shape dilations = for_each_axis(dilation, size.size(), "dilation");
  Window window;
  for (int i = 0; i < size.size(); ++i) {
    window.push_back({size[i], strides[i], dilations[i], margins[i], margins[i]});
  }
  return window;
}

Window window_of(const Tensor& weight, const ConvOptions& options) {
  require(weight.rank() > 2, "weights of {} have no spatial axis", weight.shape());
  return window_of(weight.shape().range(2, weight.rank()), options.stride, options.padding,
                   options.dilation);
}

/// Calls `layer` on a batch, also where `x` is a single image.
template <class Layer>
Tensor on_batch(const Tensor& x, int spatial_rank, const Layer& layer) {
  if (x.rank() == spatial_rank + 1) return squeeze(layer(expand_dims(x, 0)), 0);
  require(spatial_rank > 0 && x.rank() == spatial_rank + 2,
          "a window over {} axes does not fit an input of shape {}", spatial_rank, x.shape());
  return layer(x);
}

Tensor with_bias(const Tensor& y, const Tensor& bias) {
  return bias ? y + ops::along(bias, 1, y) : y;
}

Window pool_window(const Shape& size, const PoolOptions& options) {
  const Window window = window_of(size, options.stride.empty() ? size : options.stride,
                                  options.padding, options.dilation);
  for (const WindowAxis& axis : window) {
    require(axis.pad_before <= axis.size / 2, "a pool of size {} cannot have a padding of {}",
            axis.size, axis.pad_before);
  }
  return window;
}

/// The stretches of an axis that an adaptive pool takes, which may overlap and differ in length.
class Stretches {
 public:
  Stretches(int64_t extent, int64_t count)
      : is_even_(count > 0 && extent % count == 0),
        longest_(is_even_ ? extent / count : extent / std::max<int64_t>(count, 1) + 2) {
    require(count > 0 && extent > 0, "cannot pool {} positions into {}", extent, count);
    const Tensor index = expand_dims(iota(count), 1);
    positions_ = index * extent / count + iota(longest_);
    ends_ = ((index + 1) * extent + (count - 1)) / count;
  }

  /// A window that takes one stretch of what `laid_out` gives.
  WindowAxis window() const { return {.size = longest_, .stride = longest_}; }

  /// The stretches end to end, each filled up with its last element.
  Tensor laid_out(const Tensor& x, int axis) const {
    return is_even_ ? x : take(x, reshape(minimum(positions_, ends_ - 1), {-1}), axis);
  }

  /// `x`, which is laid out, with zeros for the filling.
  Tensor without_filling(const Tensor& x, int axis) const {
    return is_even_ ? x : where(ops::along(less(positions_, ends_), axis, x), x, 0);
  }

  Tensor lengths() const { return ends_ - slice(positions_, 1, 0, 1); }

 private:
  bool is_even_;
  int64_t longest_;
  Tensor positions_;
  Tensor ends_;
};

}  // namespace

Tensor convolution(const Tensor& x, const Tensor& weight, const Tensor& bias,
                   const ConvOptions& options) {
  const Window window = window_of(weight, options);
  return on_batch(x, window.size(), [&](const Tensor& images) {
    const Window padded =
        options.same ? ops::with_same_padding(window, images, ops::OddPadding::after) : window;
    return with_bias(conv(images, weight, padded, options.groups), bias);
  });
}

Tensor transposed_convolution(const Tensor& x, const Tensor& weight, const Tensor& bias,
                              const ConvOptions& options) {
  require(!options.same, "a transposed convolution takes its padding as numbers");
  const Window window = window_of(weight, options);
  return on_batch(x, window.size(), [&](const Tensor& images) {
    check_window(window, images);
    Shape extents = for_each_axis(options.output_padding, window.size(), "output padding");
    for (int i = 0; i < window.size(); ++i) {
      const WindowAxis& axis = window[i];
      require(extents[i] >= 0 && extents[i] < std::max(axis.stride, axis.dilation),
              "an output padding of {} has to be less than the stride or the dilation", extents[i]);
      extents[i] += (images.extent(i + 2) - 1) * axis.stride + axis.reach() - 2 * axis.pad_before;
    }
    return with_bias(ops::conv_transpose(images, weight, window, extents, options.groups), bias);
  });
}

Tensor max_pool(const Tensor& x, const Shape& size, const PoolOptions& options) {
  const Window window = pool_window(size, options);
  return on_batch(x, size.size(), [&](const Tensor& images) {
    return tercel::max_pool(images,
                            options.ceil_mode ? ops::with_overhang(window, images) : window);
  });
}

Tensor average_pool(const Tensor& x, const Shape& size, const PoolOptions& options) {
  const Window window = pool_window(size, options);
  return on_batch(x, size.size(), [&](const Tensor& images) {
    return ops::average_pool(images,
                             options.ceil_mode ? ops::with_overhang(window, images) : window,
                             options.counts_padding ? window : Window());
  });
}

Tensor adaptive_max_pool(const Tensor& x, const Shape& size) {
  return on_batch(x, size.size(), [&](Tensor images) {
    Window window;
    for (int i = 0; i < size.size(); ++i) {
      const Stretches stretches(images.extent(i + 2), size[i]);
      images = stretches.laid_out(images, i + 2);
      window.push_back(stretches.window());
    }
    return tercel::max_pool(images, window);
  });
}

Tensor adaptive_average_pool(const Tensor& x, const Shape& size) {
  return on_batch(x, size.size(), [&](const Tensor& images) {
    if (size == Shape::filled(size.size(), 1))
      return mean(images, axis_range(2, images.rank()), true);
    Tensor wide = ops::widened(images);
    Tensor counts = scalar(DType::i64, 1);
    Window window;
    for (int i = 0; i < size.size(); ++i) {
      const Stretches stretches(images.extent(i + 2), size[i]);
      wide = stretches.without_filling(stretches.laid_out(wide, i + 2), i + 2);
      counts = expand_dims(counts, -1) * reshape(stretches.lengths(), {-1});
      window.push_back(stretches.window());
    }
    return cast(sum_pool(wide, window) / cast(counts, wide.dtype()), x.dtype());
  });
}

}  // namespace tercel::nn
