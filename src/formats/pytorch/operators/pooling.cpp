#include "ops/pooling.h"

#include "formats/pytorch/operators/common.h"
#include "graph/builder/windows.h"
#include "ops/padding.h"
#include "ops/regions.h"
#include "ops/unpooling.h"

namespace tercel::pytorch {
namespace {

/// Without a stride, the places of the window lie side by side.
Window stated_window(Args a, const Tensor& x) {
  Window window = window_of(a, a.per_axis("kernel_size", x.rank() - 2, 0));
  if (a.integers("stride").empty()) {
    for (WindowAxis& axis : window) axis.stride = axis.size;
  }
  check_window(window, x);
  return window;
}

Window pool_window(Args a, const Tensor& x) {
  return a.flag("ceil_mode") ? ops::with_overhang(stated_window(a, x), x) : stated_window(a, x);
}

int64_t plane_size(const Shape& images) { return element_count(images.range(2, images.size())); }

template <int axes>
Tensor maximum_pool(Args a) {
  return on_images(a.self(), axes, [&](const Tensor& x) { return max_pool(x, pool_window(a, x)); });
}

template <int axes>
Tensors maximum_pool_with_places(Args a) {
  if (!a.call().wants_output(1)) return {maximum_pool<axes>(a)};
  return {maximum_pool<axes>(a), on_images(a.self(), axes, [&](const Tensor& x) {
            return remainder(max_pool_offsets(x, pool_window(a, x)), plane_size(x.shape()));
          })};
}

template <int axes>
Tensor mean_pool(Args a) {
  return on_images(a.self(), axes, [&](const Tensor& x) {
    if (a.has("divisor_override"))
      return sum_pool(x, pool_window(a, x)) / a.real("divisor_override");
    return ops::average_pool(x, pool_window(a, x),
                             a.flag("count_include_pad", true) ? stated_window(a, x) : Window{});
  });
}

/// Pools one axis into `count` bins, which overlap where they do not divide it.
Tensor pool_into_bins(const Tensor& x, int axis, int64_t count, bool averages) {
  const int64_t extent = x.extent(axis);
  const Tensor bins = expand_dims(iota(count), 1);
  const Tensor starts = bins * extent / count;
  const Tensor ends = ((bins + 1) * extent + (count - 1)) / count;
  const Tensor places = starts + iota(std::min(extent, extent / count + 2));
  const Tensor seen = take(ops::move_axis(x, axis, -1), minimum(places, ends - 1), -1);
  const Tensor pooled = averages ? sum(where(less(places, ends), seen, 0), {-1}) /
                                       cast(flattened(ends - starts), x.dtype())
                                 : max(seen, {-1});
  return ops::move_axis(pooled, -1, axis);
}

Tensor adaptive_pool(Args a, int axes, bool averages) {
  const Shape counts = a.per_axis("output_size", axes, 0);
  require(element_count(counts) > 0, "it cannot pool into {}", counts);
  return on_images(a.self(), axes, [&](Tensor x) {
    if (element_count(counts) == 1)
      return (averages ? mean : max)(x, axis_range(2, x.rank()), true);
    Window window = Window::filled(axes, {});
    for (int i = 0; i < axes; ++i) {
      if (x.extent(i + 2) % counts[i] != 0) x = pool_into_bins(x, i + 2, counts[i], averages);
      window[i].size = window[i].stride = x.extent(i + 2) / counts[i];
    }
    if (tap_count(window) == 1) return x;
    return averages ? ops::average_pool(x, window) : max_pool(x, window);
  });
}

template <int axes>
Tensor adaptive_mean_pool(Args a) {
  return adaptive_pool(a, axes, true);
}

template <int axes>
Tensors adaptive_maximum_pool(Args a) {
  return {adaptive_pool(a, axes, false)};
}

template <int axes>
Tensor unpool(Args a) {
  return on_images(a.self(), axes, [&](const Tensor& x) {
    Shape shape = x.shape();
    std::ranges::copy(a.per_axis("output_size", axes, 0), shape.begin() + 2);
    Shape planes = Shape::filled(x.rank(), 1);
    std::ranges::copy(shape.range(0, 2), planes.begin());
    const Tensor starts = reshape(iota(element_count(planes)), planes) * plane_size(shape);
    return ops::unpool(x, reshape(a.tensor("indices"), x.shape()) + starts, shape);
  });
}

template <Tensor (*pool)(const Tensor&, const Tensor&, const Tensor&, const ops::RegionPooling&)>
Tensor pool_regions(Args a) {
  const Tensor rows = a.tensor("rois");
  return pool(a.self(), slice(rows, 1, 1, 4), cast(ops::select(rows, 1, 0), DType::i64),
              {.height = a.integer("pooled_height"),
               .width = a.integer("pooled_width"),
               .scale = a.real("spatial_scale"),
               .samples = std::max<int64_t>(a.integer("sampling_ratio", 0), 0),
               .half_pixel = a.flag("aligned")});
}

}  // namespace

Rows pooling_rows() {
  constexpr std::string_view largest = "self, kernel_size, stride, padding, dilation, ceil_mode";
  constexpr std::string_view average =
      "self, kernel_size, stride, padding, ceil_mode, count_include_pad, divisor_override";
  constexpr std::string_view adaptive = "self, output_size";
  return {
      {"max_pool1d", largest, maximum_pool<1>},
      {"max_pool2d", largest, maximum_pool<2>},
      {"max_pool3d", largest, maximum_pool<3>},
      {"max_pool1d_with_indices", largest, maximum_pool_with_places<1>, Gives::pair},
      {"max_pool2d_with_indices", largest, maximum_pool_with_places<2>, Gives::pair},
      {"max_pool3d_with_indices", largest, maximum_pool_with_places<3>, Gives::pair},
      {"avg_pool1d", average, mean_pool<1>},
      {"avg_pool2d", average, mean_pool<2>},
      {"avg_pool3d", average, mean_pool<3>},
      {"adaptive_avg_pool1d", adaptive, adaptive_mean_pool<1>},
      {"adaptive_avg_pool2d _adaptive_avg_pool2d", adaptive, adaptive_mean_pool<2>},
      {"adaptive_avg_pool3d _adaptive_avg_pool3d", adaptive, adaptive_mean_pool<3>},
      {"adaptive_max_pool1d", adaptive, adaptive_maximum_pool<1>, Gives::pair},
      {"adaptive_max_pool2d", adaptive, adaptive_maximum_pool<2>, Gives::pair},
      {"adaptive_max_pool3d", adaptive, adaptive_maximum_pool<3>, Gives::pair},
      {"max_unpool2d", "self, indices, output_size", unpool<2>},
      {"max_unpool3d", "self, indices, output_size, stride, padding", unpool<3>},
      {"torchvision.roi_align",
       "input, rois, spatial_scale, pooled_height, pooled_width, sampling_ratio, aligned",
       pool_regions<ops::roi_align>},
      {"torchvision.roi_pool", "input, rois, spatial_scale, pooled_height, pooled_width",
       [](Args a) { return Tensors{pool_regions<ops::roi_max_pool>(a)}; }, Gives::pair},
  };
}

}  // namespace tercel::pytorch
