#include "core/shapes.h"

#include "core/fail.h"

namespace tercel {

void throw_too_many_axes(int limit) {
  fail(ErrorCode::unsupported, "more than {} axes, which is Tercel's limit", limit);
}

int64_t element_count(const Shape& shape) {
  // Past any address space, yet low enough that byte counts and offsets cannot overflow.
  constexpr int64_t limit = int64_t{1} << 48;
  int64_t product = 1;  // of the extents other than zero, which strides are still made of
  bool empty = false;
  for (const int64_t extent : shape) {
    require(extent >= 0, "shape {} has a negative extent", shape);
    empty |= extent == 0;
    if (__builtin_mul_overflow(product, std::max<int64_t>(extent, 1), &product) ||
        product > limit) {
      fail(ErrorCode::out_of_memory, "shape {} has too many elements", shape);
    }
  }
  return empty ? 0 : product;
}

std::string to_string(const Shape& shape) {
  std::string text = "[";
  for (const int64_t extent : shape) {
    if (text.size() > 1) text += ", ";
    text += std::to_string(extent);
  }
  return text + "]";
}

int resolve_axis(int64_t axis, int rank) {
  require(axis >= -rank && axis < rank, "axis {} is out of range for {} axes", axis, rank);
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

Axes axis_range(int first, int last) {
  Axes axes;
  for (int axis = first; axis < last; ++axis) axes.push_back(axis);
  return axes;
}

Axes inverse_of(const Axes& order) {
  Axes inverse = order;
  for (int position = 0; position < order.size(); ++position) inverse[order[position]] = position;
  return inverse;
}

Shape broadcast_shapes(const Shape& a, const Shape& b) {
  Shape result = a.size() >= b.size() ? a : b;
  const Shape& shorter = a.size() >= b.size() ? b : a;
  for (int back = 1; back <= shorter.size(); ++back) {
    int64_t& extent = result[result.size() - back];
    const int64_t other = shorter[shorter.size() - back];
    require(extent == other || extent == 1 || other == 1, "shapes {} and {} do not broadcast", a,
            b);
    if (extent == 1) extent = other;
  }
  return result;
}

bool broadcasts_to(const Shape& from, const Shape& to) {
  return from.size() <= to.size() &&
         std::equal(from.begin(), from.end(), to.end() - from.size(),
                    [](int64_t extent, int64_t target) { return extent == target || extent == 1; });
}

Strides row_major_strides(const Shape& shape) {
  Strides strides = shape;
  int64_t stride = 1;
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    strides[axis] = stride;
    stride *= shape[axis];
  }
  return strides;
}

Strides broadcast_strides(const Shape& shape, const Strides& strides, int rank) {
  Strides result = Strides::filled(rank - shape.size(), 0);
  for (int axis = 0; axis < shape.size(); ++axis) {
    result.push_back(shape[axis] == 1 ? 0 : strides[axis]);
  }
  return result;
}

}  // namespace tercel
