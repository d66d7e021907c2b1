#include "passes/layout.h"

#include <algorithm>
#include <cstdlib>

namespace tercel {

Layout Layout::dense(const Shape& shape, const Axes& order) {
  return row_major(tercel::permuted(shape, order)).permuted(inverse_of(order));
}

bool Layout::is_dense(const Axes& order) const {
  int64_t expected = 1;
  for (int position = rank() - 1; position >= 0; --position) {
    const int axis = order[position];
    if (shape[axis] != 1 && strides[axis] != expected) return false;
    expected *= shape[axis];
  }
  return true;
}

// Axes along which nothing moves say nothing about the order, and keep their places.
Axes Layout::order() const {
  const auto moves = [&](int axis) { return shape[axis] > 1 && strides[axis] != 0; };
  Axes result = axis_range(0, rank());
  for (int i = 0; i < rank(); ++i) {
    for (int j = i + 1; j < rank() && moves(result[i]); ++j) {
      if (moves(result[j]) && std::abs(strides[result[j]]) > std::abs(strides[result[i]])) {
        std::swap(result[i], result[j]);
      }
    }
  }
  return result;
}

Layout Layout::permuted(const Axes& order) const {
  return {tercel::permuted(shape, order), tercel::permuted(strides, order), offset};
}

Layout Layout::broadcast(const Shape& to) const {
  return {to, broadcast_strides(shape, strides, to.size()), offset};
}

Layout Layout::sliced(int axis, int64_t start, int64_t count, int64_t step) const {
  Layout result = *this;
  result.offset += start * strides[axis];
  result.shape[axis] = count;
  result.strides[axis] *= step;
  return result;
}

// Each run of evenly spaced elements can be cut into new axes, but no axis can span two runs.
std::optional<Layout> Layout::reshaped(const Shape& to) const {
  Layout result{to, row_major_strides(to), offset};
  if (element_count(to) <= 1) return result;
  const Layout runs = collapsed(*this);
  int run = runs.rank() - 1;
  int64_t covered = 1;
  for (int axis = to.size() - 1; axis >= 0; --axis) {
    if (to[axis] != 1 && covered == runs.shape[run]) {
      --run;
      covered = 1;
    }
    result.strides[axis] = runs.strides[run] * covered;
    covered *= to[axis];
    if (runs.shape[run] % covered != 0) return std::nullopt;
  }
  return result;
}

// Axes that the reshape runs together go in their logical order, where the innermost of them was.
Axes Layout::order_for_reshape(const Shape& to) const {
  Axes first_of_run;
  int64_t size = 1;
  int64_t size_in_to = 1;
  for (int axis = 0, axis_in_to = 0; axis < rank(); ++axis) {
    first_of_run.push_back(size == size_in_to ? axis : first_of_run.back());
    size *= shape[axis];
    while (size_in_to < size) size_in_to *= to[axis_in_to++];
  }
  Axes result = order();
  for (const int moved : order()) {
    if (shape[moved] == 1) continue;
    Axes run;
    for (int axis = 0; axis < rank(); ++axis) {
      if (first_of_run[axis] == first_of_run[moved]) run.push_back(axis);
    }
    result = with_innermost(result, run);
  }
  return result;
}

Layout Layout::axes(int first, int last) const {
  return {shape.range(first, last), strides.range(first, last), offset};
}

std::optional<Layout> Layout::through(const Tensor& x) const {
  if (const auto* transpose = as<kind::Transpose>(x)) return permuted(transpose->order);
  if (const auto* slice = as<kind::Slice>(x)) {
    return sliced(slice->axis, slice->start, x.shape()[slice->axis], slice->step);
  }
  return is<kind::Broadcast>(x) ? broadcast(x.shape()) : reshaped(x.shape());
}

Axes channels_last(int rank) { return with_innermost(axis_range(0, rank), {1}); }

Axes with_innermost(const Axes& order, const Axes& innermost) {
  Axes result;
  for (const int axis : order) {
    if (std::ranges::count(innermost, axis) == 0) result.push_back(axis);
  }
  for (const int axis : innermost) result.push_back(axis);
  return result;
}

void collapse(std::span<Layout> layouts) {
  const int rank = layouts.front().rank();
  int kept = 0;
  for (int axis = 0; axis < rank; ++axis) {
    const int64_t extent = layouts.front().shape[axis];
    if (extent == 1) continue;
    const bool merges = kept > 0 && std::ranges::all_of(layouts, [&](const Layout& layout) {
                          return layout.strides[kept - 1] == layout.strides[axis] * extent;
                        });
    if (!merges) ++kept;
    for (Layout& layout : layouts) {
      layout.shape[kept - 1] = merges ? layout.shape[kept - 1] * extent : extent;
      layout.strides[kept - 1] = layout.strides[axis];
    }
  }
  for (Layout& layout : layouts) {
    while (layout.rank() > kept) {
      layout.shape.pop_back();
      layout.strides.pop_back();
    }
  }
}

}  // namespace tercel
