#include "ops/sampling.h"

#include "core/fail.h"
#include "graph/builder/windows.h"
#include "ops/axes.h"
#include "ops/pixels.h"
#include "ops/precision.h"

namespace tercel::ops {
namespace {

/// From [-1, 1] to pixels.
Tensor in_pixels(const Tensor& at, int64_t extent, const Sampling& sampling) {
  const auto length = static_cast<double>(extent);
  return sampling.align_corners ? (at + 1) * 0.5 * (length - 1) : ((at + 1) * length - 1) * 0.5;
}

/// For elements that no float holds: picks their offsets instead, with 0 for outside.
Tensor pick_nearest(const Tensor& x, const Tensor& grid, const Sampling& sampling) {
  const Tensor offsets = cast(reshape(iota(x.size()) + 1, x.shape()), DType::f64);
  return take(pad(reshape(x, {x.size()}), {1}, {0}, zero_of(x.dtype())),
              cast(grid_sample(offsets, grid, sampling), DType::i64), 0);
}

}  // namespace

Tensor grid_sample(const Tensor& x, const Tensor& grid, const Sampling& sampling) {
  const int axes = x.rank() - 2;
  require(axes > 0 && grid.rank() == x.rank() && grid.extent(0) == x.extent(0) &&
              grid.extent(-1) == axes,
          "a grid of shape {} does not fit images of shape {}", grid.shape(), x.shape());
  if (sampling.interpolation == Interpolation::nearest && !is_float(x.dtype())) {
    return pick_nearest(x, grid, sampling);
  }
  const Tensor pixels = channels_last(widened(x));
  std::vector<Tensor> places;
  for (int axis = 0; axis < axes; ++axis) {
    const Tensor at = widened(select(grid, -1, axes - 1 - axis));
    places.push_back(cast(in_pixels(at, x.extent(axis + 2), sampling), pixels.dtype()));
  }
  const Tensor y = channels_first(interpolate("grid_sample", pixels, places, sampling));
  return cast(is_float(x.dtype()) ? y : round(y), x.dtype());
}

Tensor affine_grid(const Tensor& theta, const Shape& extents, bool align_corners) {
  const int axes = extents.size();
  require(axes > 0 && theta.rank() == 3 && theta.extent(1) == axes && theta.extent(2) == axes + 1,
          "matrices of shape {} do not fit images with the extents {}", theta.shape(), extents);
  const Tensor wide = widened(theta);
  const Tensor image = full(wide.dtype(), extents, 1);
  std::vector<Tensor> coordinates;
  for (int axis = axes - 1; axis >= 0; --axis) {
    const auto length = static_cast<double>(extents[axis]);
    const Tensor i = cast(positions(image, axis), DType::f64);
    const Tensor at = align_corners ? 2 * i / std::max(length - 1, 1.0) : (2 * i + 1) / length;
    coordinates.push_back(broadcast_to(cast(at - 1, wide.dtype()), extents));
  }
  coordinates.push_back(image);
  const Tensor points = merge_axes(stack(coordinates, axes), 0, axes);
  Shape shape = extents;
  shape.insert(0, theta.extent(0));
  shape.push_back(axes);
  return cast(reshape(matmul(points, matrix_transpose(wide)), shape), theta.dtype());
}

// The taps of each place are sampled into a row of an image, which a plain convolution then sums.
Tensor deformable_conv(const Tensor& x, const Tensor& weights, const Tensor& offsets,
                       const Tensor& mask, const Window& window, int64_t groups,
                       int64_t offset_groups) {
  const Shape shape = conv(x, weights, window, groups).shape();
  const int axes = window.size();
  const Shape extents = shape.range(2, shape.size());
  const int64_t taps = tap_count(window);
  const int64_t count = element_count(extents);
  const Tensor pixels = channels_last(merge_axes(split_axis(widened(x), 1, offset_groups), 0, 2));
  const int64_t images = pixels.extent(0);
  const auto by_place = [&](const Tensor& values, int64_t each, std::string_view name) {
    Shape expected = shape;
    expected[1] = element_count({offset_groups, taps, each});
    require(values.shape() == expected, "the {} must have the shape {}, not {}", name, expected,
            values.shape());
    return swap_axes(reshape(cast(values, pixels.dtype()), {images, taps, each, count}), 1, 3);
  };

  const Tensor shifts = by_place(offsets, axes, "offsets");
  const auto coordinates = [](const Shape& grid, int axis) {
    return reshape(broadcast_to(positions(full(DType::i64, grid, 0), axis), grid), {-1});
  };
  if (element_count(shape) == 0 || x.size() == 0) return full(x.dtype(), shape, 0);
  std::vector<Tensor> places;
  for (int axis = 0; axis < axes; ++axis) {
    const WindowAxis& along = window[axis];
    const Tensor starts = coordinates(extents, axis) * along.stride - along.pad_before;
    const Tensor steps = coordinates(weights.shape().range(2, x.rank()), axis) * along.dilation;
    places.push_back(select(shifts, 2, axis) +
                     cast(expand_dims(starts, 1) + steps, pixels.dtype()));
  }
  Tensor seen = interpolate("deformable_conv", pixels, places, {});
  if (mask) seen = seen * matrix_transpose(by_place(mask, 1, "mask"));

  const Tensor unfolded = reshape(channels_first(seen), {shape[0], x.extent(1), count, taps});
  const Tensor filters = expand_dims(merge_axes(cast(weights, pixels.dtype()), 2, x.rank()), 2);
  return cast(reshape(conv(unfolded, filters, {{}, {.size = taps}}, groups), shape), x.dtype());
}

}  // namespace tercel::ops
