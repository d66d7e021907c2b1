// Convolutions and pools.

#include "core/shapes.h"
#include "formats/tensorflow/operators/arguments.h"
#include "formats/tensorflow/operators/families.h"
#include "ops/conv_transpose.h"
#include "ops/images.h"
#include "ops/padding.h"
#include "ops/pooling.h"

namespace tercel::tensorflow {
namespace {

Tensor image_in(const Call& call, int input) {
  return has_channels_first(call) ? call.input(input) : ops::channels_first(call.input(input));
}

Tensor image_out(const Call& call, const Tensor& y) {
  return has_channels_first(call) ? y : ops::channels_last(y);
}

/// The part for the spatial axes of a list that has `each` entries an axis. The rest must be
/// `plain`.
Shape spatial_part(const Call& call, const Integers& list, int rank, int each = 1,
                   int64_t plain = 1) {
  require(std::ssize(list) == int64_t{rank} * each, "{} settings do not fit an image with {} axes",
          list.size(), rank);
  const int channels = has_channels_first(call) ? 1 : rank - 1;
  Shape part;
  for (int i = 0; i < rank * each; ++i) {
    if (i / each != 0 && i / each != channels) {
      part.push_back(list[i]);
    } else if (list[i] != plain) {
      fail(ErrorCode::unsupported, "its window moves over the batch or the channels");
    }
  }
  return part;
}

Shape spatial_attribute(const Call& call, std::string_view name, const Tensor& x) {
  return spatial_part(call, call.attribute(name, Integers(x.rank(), 1)), x.rank());
}

Window window_over(const Call& call, const Tensor& x, const Shape& sizes, const Shape& strides,
                   std::string_view dilations_name = "dilations") {
  require(sizes.size() == x.rank() - 2, "a window of {} does not fit an image with {} axes", sizes,
          x.rank());
  const Shape dilations = spatial_attribute(call, dilations_name, x);
  Window window;
  for (int i = 0; i < sizes.size(); ++i) window.push_back({sizes[i], strides[i], dilations[i]});

  enum class Padding : uint8_t { valid, same, listed };
  const auto padding = choice<Padding>(
      call, "padding",
      {{"VALID", Padding::valid}, {"SAME", Padding::same}, {"EXPLICIT", Padding::listed}});
  if (padding == Padding::same) return ops::with_same_padding(window, x, ops::OddPadding::after);
  if (padding == Padding::listed) {
    const Shape amounts =
        spatial_part(call, call.attribute<Integers>("explicit_paddings"), x.rank(), 2, 0);
    for (int i = 0; i < window.size(); ++i) {
      window[i].pad_before = amounts[2 * i];
      window[i].pad_after = amounts[2 * i + 1];
    }
  }
  return window;
}

Window window_of(const Call& call, const Tensor& x, const Tensor& weights) {
  return window_over(call, x, weights.shape().range(2, weights.rank()),
                     spatial_attribute(call, "strides", x));
}

/// From [window..., inputs, outputs] to the order of `conv`.
Tensor filters(const Tensor& weights) {
  return ops::move_axis(ops::move_axis(weights, -2, 0), -1, 0);
}

/// From [window..., channels, multiplier].
Tensor depthwise_filters(const Tensor& weights) {
  return expand_dims(
      ops::move_axis(ops::merge_axes(weights, weights.rank() - 2, weights.rank()), -1, 0), 1);
}

Tensor grouped_conv(const Tensor& x, const Tensor& weights, const Window& window) {
  return conv(x, weights, window, x.extent(1) / std::max<int64_t>(weights.extent(1), 1));
}

template <Tensor (*arranged)(const Tensor&)>
Tensor convolve(const Call& call) {
  const Tensor x = image_in(call, 0);
  const Tensor weights = arranged(call.input(1));
  return image_out(call, grouped_conv(x, weights, window_of(call, x, weights)));
}

/// (x, weights, block, paddings, crops), of the operations around a plain convolution.
template <Tensor (*arranged)(const Tensor&)>
Tensor convolve_dilated(const Call& call) {
  const Tensor x = ops::channels_first(call.input(0));
  Tensor weights = arranged(call.input(1));
  if (x.rank() == 3) weights = squeeze(weights, 2);
  const Shape block = shape_input(call, 2);
  const Margins padding(call, 3);
  const Margins crops(call, 4);
  require(padding.before.size() == block.size() && crops.before.size() == block.size(),
          "its margins do not fit blocks of {}", block);
  Window window;
  for (int i = 0; i < block.size(); ++i) {
    window.push_back({weights.extent(i + 2), 1, block[i],
                      std::max<int64_t>(padding.before[i] - crops.before[i], 0),
                      std::max<int64_t>(padding.after[i] - crops.after[i], 0)});
  }
  Tensor y = grouped_conv(x, weights, window);
  for (int i = 0; i < block.size(); ++i) {
    y = ops::pad_axis(y, i + 2, std::min<int64_t>(padding.before[i] - crops.before[i], 0),
                      std::min<int64_t>(padding.after[i] - crops.after[i], 0), 0);
  }
  return ops::channels_last(y);
}

/// (the shape of the result, weights, x)
template <Tensor (*arranged)(const Tensor&)>
Tensor convolve_backward(const Call& call) {
  const Tensor x = image_in(call, 2);
  const Tensor weights = arranged(call.input(1));
  const Tensor declared = full(x.dtype(), shape_input(call, 0), 0);
  const Tensor image = has_channels_first(call) ? declared : ops::channels_first(declared);
  const Window window = window_of(call, image, weights);
  require(grouped_conv(image, weights, window).shape() == x.shape(),
          "it is not the transpose of a convolution over {}", declared.shape());
  return image_out(call, ops::conv_transpose(x, weights, window, image.shape().range(2, x.rank()),
                                             image.extent(1) / weights.extent(1)));
}

Tensor mean_pool(const Tensor& x, const Window& window) { return ops::average_pool(x, window); }

template <Tensor (*function)(const Tensor&, const Window&)>
Tensor pool(const Call& call) {
  const Tensor x = image_in(call, 0);
  const auto setting = [&](std::string_view name, int input) {
    return call.has_input(input) ? spatial_part(call, call.integers(input), x.rank())
                                 : spatial_attribute(call, name, x);
  };
  return image_out(call,
                   function(x, window_over(call, x, setting("ksize", 1), setting("strides", 2))));
}

Tensor patches(const Call& call) {
  const Tensor image = image_in(call, 0);
  const Window window = window_over(call, image, spatial_attribute(call, "ksizes", image),
                                    spatial_attribute(call, "strides", image), "rates");
  const Shape places = max_pool(image, window).shape();
  Tensor y = call.input(0);
  for (int i = window.size() - 1; i >= 0; --i) {
    const WindowAxis& axis = window[i];
    const Tensor taps =
        expand_dims(iota(places[i + 2]), 1) * axis.stride + iota(axis.size) * axis.dilation;
    y = take(ops::pad_axis(y, i + 1, axis.pad_before, axis.pad_after, 0), taps, i + 1);
  }
  return ops::merge_axes(permute_dims(y, {0, 1, 3, 2, 4, 5}), 3, 6);
}

}  // namespace

Family window_operators() {
  return {
      {"AvgPool", pool<mean_pool>},
      {"AvgPool3D", pool<mean_pool>},
      {"Conv2D", convolve<filters>},
      {"Conv2DBackpropInput", convolve_backward<filters>},
      {"Conv3D", convolve<filters>},
      {"Conv3DBackpropInputV2", convolve_backward<filters>},
      {"DepthwiseConv2dNative", convolve<depthwise_filters>},
      {"DepthwiseConv2dNativeBackpropInput", convolve_backward<depthwise_filters>},
      {"ExtractImagePatches", patches},
      {"MaxPool", pool<max_pool>},
      {"MaxPool3D", pool<max_pool>},
      {"MaxPoolV2", pool<max_pool>},
      {"_DilatedConv", convolve_dilated<filters>},
      {"_DilatedDepthwiseConv", convolve_dilated<depthwise_filters>},
  };
}

}  // namespace tercel::tensorflow
