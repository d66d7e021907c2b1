#include "formats/pytorch/operators/common.h"
#include "graph/builder/windows.h"
#include "ops/conv_transpose.h"
#include "ops/padding.h"
#include "ops/sampling.h"
#include "ops/unpooling.h"

namespace tercel::pytorch {
namespace {

Tensor with_channel_bias(Args a, const Tensor& y) {
  return a.has("bias") ? y + ops::along(a.tensor("bias"), 1, y) : y;
}

Shape taps_of(const Tensor& weights) {
  require(weights.rank() > 2, "weights of {} have no window", weights.shape());
  return weights.shape().range(2, weights.rank());
}

Tensor convolve_transposed(Args a) {
  const Tensor weights = a.tensor("weight");
  const Window window = window_of(a, taps_of(weights));
  return on_images(a.self(), window.size(), [&](const Tensor& x) {
    check_window(window, x);
    Shape extents = a.per_axis("output_padding", window.size(), 0);
    for (int i = 0; i < window.size(); ++i) {
      extents[i] = element_count({extents[i]}) +
                   element_count({x.extent(i + 2), window[i].stride}) - window[i].stride +
                   window[i].reach() - 2 * window[i].pad_before;
    }
    return with_channel_bias(
        a, ops::conv_transpose(x, weights, window, extents, a.integer("groups", 1)));
  });
}

Tensor convolve_either_way(Args a) {
  return a.flag("transposed") ? convolve_transposed(a) : convolve(a);
}

Tensor convolve_deformed(Args a) {
  const Shape taps = taps_of(a.tensor("weight"));
  require(taps.size() == 2, "it takes a window over two axes, not {}", taps);
  const int64_t down = a.integer("pad_h");
  const int64_t across = a.integer("pad_w");
  const Window window{{taps[0], a.integer("stride_h"), a.integer("dilation_h"), down, down},
                      {taps[1], a.integer("stride_w"), a.integer("dilation_w"), across, across}};
  check_window(window, a.self());
  const Tensor mask = a.flag("use_mask") ? a.tensor("mask") : Tensor();
  return with_channel_bias(
      a, ops::deformable_conv(a.self(), a.tensor("weight"), a.tensor("offset"), mask, window,
                              a.integer("groups"), a.integer("offset_groups")));
}

Tensor unfold_images(Args a) {
  const Window window = window_of(a, a.per_axis("kernel_size", 2, 0));
  return on_images(a.self(), 2, [&](const Tensor& x) {
    check_window(window, x);
    Tensor seen = x;
    for (const int axis : {3, 2}) {
      const WindowAxis& along = window[axis - 2];
      seen = ops::pad_axis(seen, axis, along.pad_before, along.pad_after, 0);
      const int64_t room = seen.extent(axis) - along.reach();
      require(room >= 0, "a window that spans {} does not fit in {}", along.reach(), x.shape());
      const Tensor starts = iota(room / along.stride + 1) * along.stride;
      seen = take(seen, expand_dims(iota(along.size), 1) * along.dilation + starts, axis);
    }
    // From [batch, channels, taps, rows, taps, columns].
    seen = swap_axes(seen, 3, 4);
    return ops::merge_axes(ops::merge_axes(seen, 4, 6), 1, 4);
  });
}

Tensor fold_images(Args a) {
  const Window window = window_of(a, a.per_axis("kernel_size", 2, 0));
  return on_images(a.self(), 1, [&](const Tensor& columns) {
    return ops::fold_columns(columns, a.per_axis("output_size", 2, 0), window);
  });
}

}  // namespace

Tensor convolve(Args a) {
  const Tensor weights = a.tensor("weight");
  const Window window = window_of(a, taps_of(weights));
  const bool keeps_size = a.type("padding") == Type::text && a.text("padding") == "same";
  return on_images(a.self(), window.size(), [&](const Tensor& x) {
    check_window(window, x);
    const Window padded =
        keeps_size ? ops::with_same_padding(window, x, ops::OddPadding::after) : window;
    return with_channel_bias(a, conv(x, weights, padded, a.integer("groups", 1)));
  });
}

Window window_of(Args a, const Shape& sizes) {
  const int count = sizes.size();
  const Shape strides = a.per_axis("stride", count, 1);
  const Shape dilations = a.per_axis("dilation", count, 1);
  const Shape pads =
      a.type("padding") == Type::text ? Shape::filled(count, 0) : a.per_axis("padding", count, 0);
  Window window;
  for (int i = 0; i < count; ++i)
    window.push_back({sizes[i], strides[i], dilations[i], pads[i], pads[i]});
  return window;
}

Rows convolution_rows() {
  return {
      {"conv1d conv2d conv3d _convolution_mode",
       "input, weight, bias, stride, padding, dilation, groups", convolve},
      {"conv_transpose1d conv_transpose2d conv_transpose3d",
       "input, weight, bias, stride, padding, output_padding, groups, dilation",
       convolve_transposed},
      {"convolution _convolution",
       "input, weight, bias, stride, padding, dilation, transposed, output_padding, groups, "
       "benchmark, deterministic, cudnn_enabled, allow_tf32",
       convolve_either_way},
      {"torchvision.deform_conv2d",
       "input, weight, offset, mask, bias, stride_h, stride_w, pad_h, pad_w, dilation_h, "
       "dilation_w, groups, offset_groups, use_mask",
       convolve_deformed},
      {"im2col", "self, kernel_size, dilation, padding, stride", unfold_images},
      {"col2im", "self, output_size, kernel_size, dilation, padding, stride", fold_images},
  };
}

}  // namespace tercel::pytorch
