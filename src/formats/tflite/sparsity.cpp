// A sparse tensor is a tree with a level for each axis, and one more for each axis that is cut into
// blocks. A dense level has all its positions, and a sparse one lists those under each parent.

#include "formats/tflite/sparsity.h"

#include <algorithm>

#include "core/shapes.h"
#include "formats/arguments.h"
#include "formats/tflite/fields.h"
#include "tercel/functions.h"

namespace tercel::tflite {
namespace {

/// A union of lists, whose type is in the field before it.
Integers index_list(const Table& level, int field) {
  const Table list = level.table(field);
  switch (level.number<uint8_t>(field - 1)) {
    case 2: return list.list<uint16_t>(0);
    case 3: return list.list<uint8_t>(0);
    default: return list.list<int32_t>(0);
  }
}

/// The offsets of a level's nodes, from those of their parents. There are no more than `most`.
Integers descend(const Integers& parents, const Table& level, int64_t extent, int64_t stride,
                 int64_t most) {
  Integers children;
  if (!level.flag(field::level::is_sparse)) {
    require(std::ssize(parents) <= most / extent, "its dense levels hold more than it has");
    for (const int64_t parent : parents) {
      for (int64_t i = 0; i < extent; ++i) children.push_back(parent + i * stride);
    }
    return children;
  }
  const Integers segments = index_list(level, field::level::segments);
  const Integers indices = index_list(level, field::level::indices);
  require(segments.size() == parents.size() + 1 && std::ranges::is_sorted(segments) &&
              segments[0] == 0 && segments.back() <= std::ssize(indices),
          "its sparse segments do not fit their indices");
  for (size_t parent = 0; parent < parents.size(); ++parent) {
    for (int64_t i = segments[parent]; i < segments[parent + 1]; ++i) {
      require(indices[i] >= 0 && indices[i] < extent, "a sparse index is out of range");
      children.push_back(parents[parent] + indices[i] * stride);
    }
  }
  return children;
}

}  // namespace

Tensor densified(const Tensor& values, const Table& sparsity, const Shape& shape) {
  const std::vector<Table> levels = sparsity.tables(field::sparsity::levels);
  const Integers blocked = sparsity.list<int32_t>(field::sparsity::blocked_axes);
  const int count = shape.size() + Shape(blocked).size();
  const Axes order = distinct_axes(sparsity.list<int32_t>(field::sparsity::order), count);
  require(order.size() == count && std::ssize(levels) == count, "it needs {} sparse levels", count);

  Shape extents = shape;
  Strides strides = row_major_strides(shape);
  for (const int axis : distinct_axes(blocked, shape.size())) {
    const Table& level = levels[inverse_of(order)[extents.size()]];
    const auto block = level.number<int32_t>(field::level::extent);
    require(block > 0 && extents[axis] % block == 0, "blocks of {} do not fit {}", block, shape);
    extents.push_back(block);
    strides.push_back(strides[axis]);
    extents[axis] /= block;
    strides[axis] *= block;
  }

  // A dense level has no more nodes than there are values, or segments in a level below it.
  int64_t most = values.size();
  for (const Table& level : levels) {
    most = std::max(most, std::ssize(index_list(level, field::level::segments)));
  }
  Integers offsets{0};
  for (int i = 0; i < count; ++i) {
    offsets = descend(offsets, levels[i], extents[order[i]], strides[order[i]], most);
  }
  const Tensor zeros = full(values.dtype(), {element_count(shape)}, 0);
  return reshape(scatter(zeros, list_constant(offsets), reshape(values, {std::ssize(offsets)})),
                 shape);
}

}  // namespace tercel::tflite
