#include "core/shapes.h"
#include "formats/openvino/operators/attributes.h"
#include "formats/openvino/operators/coded.h"
#include "formats/openvino/operators/families.h"
#include "formats/openvino/operators/windows.h"
#include "graph/builder/windows.h"
#include "graph/node.h"
#include "graph/quantized.h"
#include "ops/axes.h"
#include "ops/conv_transpose.h"
#include "ops/sampling.h"

namespace tercel::openvino {
namespace {

Shape taps_of(const Tensor& weights) {
  return weights.shape().range(std::min(2, weights.rank()), weights.rank());
}

/// Weights of [groups, ...], with that axis merged into the next.
Tensor ungrouped(const Tensor& weights) {
  require(weights.rank() > 3, "weights of {} have no axis for groups", weights.shape());
  if (!is<kind::Dequantize>(weights) || input_of(weights).shape() != weights.shape())
    return ops::merge_axes(weights, 0, 2);
  const auto merged = [&](const Tensor& y) {
    if (y.size() == 1) return reshape(y, {});
    Shape shape = broadcast_shapes(y.shape(), Shape::filled(weights.rank(), 1));
    std::copy_n(weights.shape().begin(), 2, shape.begin());
    return ops::merge_axes(broadcast_to(y, shape), 0, 2);
  };
  return dequantize_bytes(ops::merge_axes(input_of(weights), 0, 2), merged(input_of(weights, 1)),
                          merged(input_of(weights, 2)));
}

Tensor convolve(const Call& call, const Tensor& x, const Tensor& weights, int64_t groups) {
  return conv(layer_operand(call, x), weights, padded_window(call, x, taps_of(weights)), groups);
}

Tensor convolution(const Call& call) {
  return convolve(call, call.input(0), layer_operand(call, call.input(1)), 1);
}

/// Whether `x` is dequantized bytes, times a constant for each channel.
bool is_scaled_by_channel(const Tensor& x) {
  if (!is(x, BinaryFunction::multiply) || x.rank() < 3) return false;
  const Tensor& scales = input_of(x, 1);
  return is<kind::Dequantize>(input_of(x)) && input_of(x).shape() == x.shape() &&
         is_constant(scales) && scales.size() == x.extent(1) && scales.rank() >= x.rank() - 1 &&
         scales.extent(1 - x.rank()) == scales.size();
}

Tensor group_convolution(const Call& call) {
  const Tensor& x = call.input(0);
  const Tensor weights = ungrouped(layer_operand(call, call.input(1)));
  const int64_t groups = call.input(1).extent(0);
  if (is_scaled_by_channel(x) && groups == x.extent(1) && groups == weights.extent(0)) {
    return convolve(call, input_of(x), weights, groups) * input_of(x, 1);
  }
  return convolve(call, x, weights, groups);
}

Tensor transposed(const Call& call, const Tensor& weights, int64_t groups) {
  const Tensor& x = call.input(0);
  Window window = stated_window(call, taps_of(weights));
  check_window(window, x);
  const Shape extra = per_axis(call, "output_padding", window.size(), 0);
  const AutoPad padding = auto_pad_of(call);
  Shape extents(call.has_input(2) ? call.integers(2) : Integers(window.size()));
  require(extents.size() == window.size(), "the output shape {} does not fit its input", extents);
  for (int i = 0; i < window.size(); ++i) {
    WindowAxis& axis = window[i];
    const int64_t whole = element_count({x.extent(i + 2), axis.stride}) - axis.stride +
                          axis.reach() + element_count({extra[i]});
    if (!call.has_input(2)) {
      extents[i] = whole - axis.pad_before - axis.pad_after;
    } else if (padding == AutoPad::same_upper || padding == AutoPad::same_lower) {
      // Here the words mean the opposite of what they do for a convolution.
      const int64_t excess = std::max<int64_t>(whole - element_count({extents[i]}), 0);
      axis.pad_before = padding == AutoPad::same_lower ? excess / 2 : excess - excess / 2;
    }
  }
  return ops::conv_transpose(x, weights, window, extents, groups);
}

Tensor backprop_data(const Call& call) { return transposed(call, call.input(1), 1); }

Tensor group_backprop_data(const Call& call) {
  return transposed(call, ungrouped(call.input(1)), call.input(1).extent(0));
}

Tensor deformable_convolution(const Call& call) {
  const Tensor& x = call.input(0);
  if (!is_set(call, "bilinear_interpolation_pad")) {
    fail(ErrorCode::unsupported, "it is supported only with bilinear_interpolation_pad");
  }
  return ops::deformable_conv(x, call.input(2), call.input(1), call.optional_input(3),
                              padded_window(call, x, taps_of(call.input(2))),
                              integer(call, "group", 1), integer(call, "deformable_group", 1));
}

}  // namespace

Family convolution_operators() {
  return {
      {"Convolution", convolution},
      {"ConvolutionBackpropData", backprop_data},
      {"DeformableConvolution", deformable_convolution},
      {"GroupConvolution", group_convolution},
      {"GroupConvolutionBackpropData", group_backprop_data},
  };
}

}  // namespace tercel::openvino
