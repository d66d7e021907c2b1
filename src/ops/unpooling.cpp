#include "ops/unpooling.h"

#include "core/fail.h"
#include "core/shapes.h"
#include "graph/builder/windows.h"
#include "ops/axes.h"
#include "ops/indexing.h"

namespace tercel::ops {

// The images are padded, and hold all their channels in a row, so that whole rows are scattered.
Tensor fold_columns(const Tensor& columns, const Shape& extents, const Window& window) {
  const int axes = window.size();
  Shape image = extents;
  for (int i = 0; i < 2; ++i) image.insert(0, 1);
  const Shape places = sum_pool(full(DType::f32, image, 0), window).shape().range(2, axes + 2);
  const int64_t taps = tap_count(window);
  require(columns.rank() == 3 && columns.extent(1) % taps == 0 &&
              columns.extent(2) == element_count(places),
          "columns of shape {} do not fit a window with {} taps and {} places", columns.shape(),
          taps, places);

  Shape sources;
  for (const WindowAxis& axis : window) sources.push_back(axis.size);
  for (const int64_t extent : places) sources.push_back(extent);
  Shape padded;
  Tensor rows = full(DType::i64, sources, 0);
  for (int i = 0; i < axes; ++i) {
    padded.push_back(window[i].pad_before + extents[i] + window[i].pad_after);
    rows = rows * padded[i] +
           (positions(rows, i) * window[i].dilation + positions(rows, axes + i) * window[i].stride);
  }
  const Shape planes{columns.extent(0), columns.extent(1) / taps};
  const int64_t width = element_count(planes);
  const Tensor sums =
      scatter(full(columns.dtype(), {element_count(padded), width}, 0), reshape(rows, {-1}),
              matrix_transpose(reshape(columns, {width, rows.size()})), Merge::add);

  for (const int i : {1, 0}) padded.insert(0, planes[i]);
  Tensor result = reshape(matrix_transpose(sums), padded);
  for (int i = 0; i < axes; ++i) result = slice(result, i + 2, window[i].pad_before, extents[i]);
  return result;
}

Tensor unpool(const Tensor& x, const Tensor& offsets, const Shape& shape) {
  const int64_t size = element_count(shape);
  return reshape(scatter(full(x.dtype(), {size}, 0), from_the_start(offsets, size), x), shape);
}

Tensor lie_under_window(const Tensor& offsets, const Shape& shape, const Window& window) {
  Tensor rest = offsets;
  Tensor fits = scalar(DType::boolean, 1);
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    const WindowAxis along = axis >= 2 ? window[axis - 2] : WindowAxis();
    const Tensor start = positions(offsets, axis) * along.stride - along.pad_before;
    const Tensor tap = remainder(rest, shape[axis]) - start;
    fits = bitwise_and(fits, bitwise_and(less_equal(0, tap), less(tap, along.reach())));
    rest = rest / shape[axis];
  }
  return min(fits, axis_range(0, fits.rank()));
}

}  // namespace tercel::ops
