// A convolution as a `Product` that unfolds nothing: its groups are the batch, and the places of
// its window the rows.

#include <algorithm>

#include "backends/gpu/kernels/layers/lowerings.h"
#include "backends/gpu/kernels/layers/product.h"
#include "backends/gpu/kernels/layers/spots.h"
#include "backends/gpu/kernels/layers/vectors.h"

namespace tercel::gpu {
namespace {

/// With `axis` cut into groups, which come first, and what is within one, which comes last.
Layout grouped(Layout layout, int axis, int64_t groups) {
  const int64_t extent = layout.shape[axis] / groups;
  const int64_t stride = layout.strides[axis];
  layout.shape.erase(axis);
  layout.strides.erase(axis);
  layout.shape.insert(0, groups);
  layout.strides.insert(0, extent * stride);
  layout.shape.push_back(extent);
  layout.strides.push_back(stride);
  return layout;
}

bool is_one_unpadded_tap(const Window& window) {
  return std::ranges::all_of(window, [](const WindowAxis& axis) {
    return axis.size == 1 && axis.pad_before == 0 && axis.pad_after == 0;
  });
}

}  // namespace

void lower_conv(PlanBuilder& builder, const Group& group) {
  const Tensor& x = group.anchor();
  const int rank = x.rank();
  Window window = as_conv(x)->window;
  const int64_t groups = as_conv(x)->groups;
  constexpr int64_t least_columns = 4;
  if (groups > 1 && x.extent(1) / groups < least_columns) {
    lower_direct_conv(builder, group);
    return;
  }
  Inputs a(builder, x);
  if (uses_vectors(builder.traits())) {
    a.widen(builder, sum_type(x.dtype()), channels_last(rank));
    if (!a.values.layout.is_contiguous_along(1))
      a.values = builder.dense(a.values, channels_last(rank));
  }
  Layout& images = a.values.layout;
  if (is_one_unpadded_tap(window)) {
    for (int axis = 2; axis < rank; ++axis) {
      images = images.sliced(axis, 0, x.extent(axis), window[axis - 2].stride);
    }
    window = {};
  }
  images = grouped(images, 1, groups);
  const View weights = weights_of(builder, x);
  emit_product(builder,
               {.name = is<kind::Conv>(x) ? "conv" : "conv_int8",
                .group = group,
                .a = a,
                .batch_rank = 1,
                .window = window,
                .result = builder.result_near(group.result(), channels_last(rank)),
                .at = {{place_axes(rank), "row"}, {{1}, "batch * columns + column"}}},
               weights.with(grouped(weights.layout.permuted(channels_last(rank)), 0, groups)));
}

}  // namespace tercel::gpu
