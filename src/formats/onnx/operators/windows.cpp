// Convolutions and pools.

#include "formats/onnx/operators/windows.h"

#include <algorithm>

#include "core/shapes.h"
#include "formats/onnx/operators/arguments.h"
#include "formats/onnx/operators/families.h"
#include "graph/builder/windows.h"
#include "ops/axes.h"
#include "ops/conv_transpose.h"
#include "ops/normalization.h"
#include "ops/padding.h"
#include "ops/pooling.h"
#include "ops/sampling.h"

namespace tercel::onnx {
namespace {

enum class AutoPad : uint8_t { none, valid, same_upper, same_lower };

AutoPad auto_pad_of(const Call& call) {
  using enum AutoPad;
  return choice<AutoPad>(call, "auto_pad",
                         {{"NOTSET", none},
                          {"", none},
                          {"VALID", valid},
                          {"SAME_UPPER", same_upper},
                          {"SAME_LOWER", same_lower}});
}

bool keeps_size(AutoPad mode) { return mode == AutoPad::same_upper || mode == AutoPad::same_lower; }

ops::OddPadding odd_padding(AutoPad mode) {
  return mode == AutoPad::same_upper ? ops::OddPadding::after : ops::OddPadding::before;
}

/// A list attribute that has `count` entries, all `fallback` if it is left out.
Shape entries(const Call& call, std::string_view name, int count, int64_t fallback) {
  const auto* found = call.find_attribute<Integers>(name);
  if (found == nullptr || found->empty()) return Shape::filled(count, fallback);
  require(std::ssize(*found) == count, "\"{}\" must have {} entries, not {}", name, count,
          found->size());
  return Shape(*found);
}

Window padded_window(const Call& call, const Tensor& x, const Shape& sizes) {
  const Window window = checked_window(call, x, sizes);
  const AutoPad mode = auto_pad_of(call);
  return keeps_size(mode) ? ops::with_same_padding(window, x, odd_padding(mode)) : window;
}

Shape kernel_shape(const Call& call, const Tensor& weights) {
  if (const auto* stated = call.find_attribute<Integers>("kernel_shape")) return Shape(*stated);
  return weights.shape().range(std::min(2, weights.rank()), weights.rank());
}

Tensor with_bias(const Tensor& y, const Tensor& bias) {
  return bias ? y + ops::along(bias, 1, y) : y;
}

Tensor convolution(const Call& call) {
  return convolve(call, call.input(0), call.input(1), call.optional_input(2));
}

Tensor deformable_convolution(const Call& call) {
  const Tensor& x = call.input(0);
  const Window window = checked_window(call, x, kernel_shape(call, call.input(1)));
  return with_bias(
      ops::deformable_conv(x, call.input(1), call.input(2), call.optional_input(4), window,
                           call.integer("group", 1), call.integer("offset_group", 1)),
      call.optional_input(3));
}

Tensor transposed_convolution(const Call& call) {
  const Tensor& x = call.input(0);
  Window window = checked_window(call, x, kernel_shape(call, call.input(1)));
  const int rank = window.size();
  const AutoPad mode = auto_pad_of(call);
  const Shape extra = entries(call, "output_padding", rank, 0);
  // Some exporters list the batch and the channels too.
  const Shape wanted(call.attribute("output_shape", Integers{}));
  require(wanted.empty() || wanted.size() == rank || wanted.size() == rank + 2,
          "the output shape {} does not fit an input of shape {}", wanted, x.shape());

  Shape extents;
  for (int i = 0; i < rank; ++i) {
    WindowAxis& axis = window[i];
    const int64_t scaled = element_count({x.extent(i + 2), axis.stride});
    const int64_t whole = scaled - axis.stride + axis.reach() + element_count({extra[i]});
    if (wanted.empty() && !keeps_size(mode)) {
      extents.push_back(whole - axis.pad_before - axis.pad_after);
    } else {
      extents.push_back(wanted.empty() ? scaled : wanted[wanted.size() - rank + i]);
      const int64_t excess = std::max<int64_t>(whole - element_count({extents[i]}), 0);
      axis.pad_before = ops::share_before(excess, odd_padding(mode));
    }
  }
  return with_bias(ops::conv_transpose(x, call.input(1), window, extents, call.integer("group", 1)),
                   call.optional_input(2));
}

/// A pool's window before "ceil_mode" has its say.
Window pool_padding(const Call& call, const Tensor& x) {
  return padded_window(call, x, Shape(call.attribute<Integers>("kernel_shape")));
}

Window pool_window(const Call& call, const Tensor& x) {
  const bool overhangs = flag(call, "ceil_mode") && auto_pad_of(call) == AutoPad::none;
  return overhangs ? ops::with_overhang(pool_padding(call, x), x) : pool_padding(call, x);
}

Tensor mean_pool(const Call& call) { return average_pool(call, call.input(0)); }

std::vector<Tensor> maximum_pool(const Call& call) {
  const Tensor& x = call.input(0);
  const Window window = pool_window(call, x);
  if (!call.wants_output(1)) return {max_pool(x, window), {}};
  Tensor offsets = max_pool_offsets(x, window);
  if (flag(call, "storage_order")) {
    Axes reversed = axis_range(0, x.rank());
    std::reverse(reversed.begin() + 2, reversed.end());
    const Tensor by_column = reshape(iota(x.size()), permuted(x.shape(), reversed));
    offsets = take(reshape(permute_dims(by_column, reversed), {x.size()}), offsets, 0);
  }
  return {max_pool(x, window), offsets};
}

double norm_order(const Call& call) {
  return call.version() < 2 ? call.attribute("p", 2.0F) : static_cast<double>(call.integer("p", 2));
}

Tensor lp_pool(const Call& call) {
  return ops::norm_pool(call.input(0), pool_window(call, call.input(0)), norm_order(call));
}

template <Tensor (*function)(const Tensor&, const Axes&, bool)>
Tensor global_pool(const Call& call) {
  return function(call.input(0), axis_range(2, call.input(0).rank()), true);
}

Tensor global_lp_pool(const Call& call) {
  return ops::norm(call.input(0), norm_order(call), axis_range(2, call.input(0).rank()), true);
}

}  // namespace

Window stated_window(const Call& call, const Shape& sizes) {
  Window window = Window::filled(sizes.size(), {});
  const int rank = window.size();
  const Shape strides = entries(call, "strides", rank, 1);
  const Shape dilations = entries(call, "dilations", rank, 1);
  const Shape pads = auto_pad_of(call) == AutoPad::none ? entries(call, "pads", 2 * rank, 0)
                                                        : Shape::filled(2 * rank, 0);
  for (int i = 0; i < rank; ++i) {
    window[i] = {sizes[i], strides[i], dilations[i], pads[i], pads[rank + i]};
  }
  return window;
}

Window checked_window(const Call& call, const Tensor& x, const Shape& sizes) {
  const Window window = stated_window(call, sizes);
  check_window(window, x);
  return window;
}

Tensor convolve(const Call& call, const Tensor& x, const Tensor& weights, const Tensor& bias) {
  const Window window = padded_window(call, x, kernel_shape(call, weights));
  return with_bias(conv(x, weights, window, call.integer("group", 1)), bias);
}

Tensor average_pool(const Call& call, const Tensor& x) {
  return ops::average_pool(x, pool_window(call, x),
                           flag(call, "count_include_pad") ? pool_padding(call, x) : Window{});
}

Family window_operators() {
  return {
      {"AveragePool", mean_pool},
      {"Conv", convolution},
      {"ConvTranspose", transposed_convolution},
      {"DeformConv", deformable_convolution},
      {"GlobalAveragePool", global_pool<mean>},
      {"GlobalLpPool", global_lp_pool},
      {"GlobalMaxPool", global_pool<max>},
      {"LpPool", lp_pool},
      {"MaxPool", maximum_pool},
  };
}

}  // namespace tercel::onnx
