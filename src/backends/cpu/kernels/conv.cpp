// A convolution is a product whose rows are the output's pixels. Each row reads its taps in place,
// as runs of channels, so nothing is unfolded.

#include <algorithm>

#include "backends/cpu/kernels/copy.h"
#include "backends/cpu/kernels/images.h"
#include "backends/cpu/kernels/kernels.h"
#include "backends/cpu/kernels/product.h"

namespace tercel::cpu {
namespace {

/// The input with its padding in place, so that every tap can be read.
View padded_input(PlanBuilder& builder, const Tensor& conv) {
  const Tensor& input = input_of(conv);
  Shape before{0, 0};
  Shape shape = input.shape();
  for (const WindowAxis& axis : as_conv(conv)->window) {
    shape[before.size()] += axis.pad_before + axis.pad_after;
    before.push_back(axis.pad_before);
  }
  if (shape == input.shape()) return with_channels_last(builder, input);
  const View padded =
      builder.temporary(input.dtype(), Layout::dense(shape, channels_last(conv.rank())));
  emit_pad(builder, builder.view(input), padded, before, is<kind::QuantizedConv>(conv) ? builder.view(input_of(conv, 2)) : View());
  return padded;
}

/// The taps in the order of the packed weights, with neighbours in memory joined.
std::vector<Run> runs_of(const Window& window, const Layout& input, int64_t channels) {
  Layout taps;
  for (int i = 0; i < window.size(); ++i) {
    taps.shape.push_back(window[i].size);
    taps.strides.push_back(window[i].dilation * input.strides[i + 2]);
  }
  std::vector<Run> runs;
  for (int64_t tap = 0; tap < element_count(taps.shape); ++tap) {
    const int64_t offset = offset_of(tap, taps.shape, taps.strides);
    if (runs.empty() || runs.back().offset + runs.back().length != offset)
      runs.push_back({offset, 0});
    runs.back().length += channels;
  }
  return runs;
}

void lower_direct(PlanBuilder& builder, const Group& group) {
  const Tensor& x = group.anchor();
  const auto& [window, groups] = *as_conv(x);
  const Axes order = channels_last(x.rank());
  const View input = padded_input(builder, x);
  const int64_t channels = input_of(x, 1).extent(1);
  const int64_t outputs = x.extent(1) / groups;

  Layout pixels{x.shape(), input.layout.strides};
  for (int i = 0; i < window.size(); ++i) pixels.strides[i + 2] *= window[i].stride;
  emit_product(builder, "conv",
               {.a = input,
                .a_rows = pixels.sliced(1, 0, 1),
                .runs = runs_of(window, input.layout, channels),
                .b = conv_matrices(builder, x), .b_batch_rank = 1,
                .c = builder.result(group.result(), order),
                .c_row_stride = x.extent(1),
                .batch = {groups},
                .a_batch_strides = {channels},
                .b_batch_strides = {1},
                .c_batch_stride = outputs,
                .feature_batch_stride = outputs},
               group, order);
}

}  // namespace

void lower_conv(PlanBuilder& builder, const Group& group) {
  if (is_depthwise(group.anchor())) {
    lower_depthwise(builder, group, nullptr);
  } else if (prefers_winograd(group.anchor(), builder.routines(), builder.allows_bf16() && builder.routines().has_bf16_dot ? 2 : 1)) {
    lower_winograd(builder, group);
  } else {
    lower_direct(builder, group);
  }
}

}  // namespace tercel::cpu
