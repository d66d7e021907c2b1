#include "backends/cpu/kernels/images.h"

#include "backends/cpu/kernels/copy.h"

namespace tercel::cpu {

View with_channels_last(PlanBuilder& builder, const Tensor& x) {
  const View& view = builder.view(x);
  return view.layout.is_contiguous_along(1) ? view : builder.dense(view, channels_last(x.rank()));
}

// A residual is read at the result's offsets, so both must be dense.
View image_result(PlanBuilder& builder, const Group& group) {
  const Tensor& x = group.result();
  return group.epilogue.residual ? builder.result(x, channels_last(x.rank()))
                                 : builder.joined_result(x);
}

View padded_input(PlanBuilder& builder, const Tensor& conv, Window& window) {
  const Tensor& input = input_of(conv);
  Shape before{0, 0};
  Shape shape = input.shape();
  for (WindowAxis& axis : window) {
    shape[before.size()] += axis.pad_before + axis.pad_after;
    before.push_back(axis.pad_before);
    axis.pad_before = axis.pad_after = 0;
  }
  if (shape == input.shape()) return with_channels_last(builder, input);
  const View padded =
      builder.temporary(input.dtype(), Layout::dense(shape, channels_last(conv.rank())));
  emit_pad(builder, builder.view(input), padded, before,
           is<kind::QuantizedConv>(conv) ? builder.view(input_of(conv, 2)) : View());
  return padded;
}

View conv_matrices(const PlanBuilder& builder, const Tensor& conv) {
  const View& weights = builder.view(input_of(conv, 1));
  const int64_t groups = as_conv(conv)->groups;

  Axes order = axis_range(2, conv.rank());
  order.push_back(1);
  order.push_back(0);
  Layout layout = weights.layout.permuted(order);
  layout.shape.back() /= groups;
  layout.strides.insert(0, layout.shape.back() * layout.strides.back());
  layout.shape.insert(0, groups);
  return weights.with(layout);
}

std::array<WindowAxis, 2> planar(const Window& window) {
  return {window.size() == 2 ? window[0] : WindowAxis(), window.back()};
}

PlacedImages::PlacedImages(Place place, const Layout& layout)
    : place_(place), batch_stride_(layout.strides[0]) {
  const bool has_rows = layout.rank() == 4;
  geometry_ = {nullptr, has_rows ? layout.shape[2] : 1, layout.shape.back(),
               has_rows ? layout.strides[2] : 0, layout.strides.back()};
}

}  // namespace tercel::cpu
