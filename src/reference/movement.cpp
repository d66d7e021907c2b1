// The kinds that only make or move elements, whatever their type.

#include <cstring>
#include <numeric>

#include "core/fail.h"
#include "core/shapes.h"
#include "reference/kernels.h"
#include "reference/philox.h"

namespace tercel::reference {
namespace {

/// A way to walk an array's elements.
struct View {
  explicit View(const Array& array)
      : data(array.data()),
        element_size(size_of(array.dtype())),
        strides(row_major_strides(array.shape())) {}

  void advance(int axis, int64_t count) { data += count * strides[axis] * element_size; }

  std::byte* data;
  int64_t element_size;
  Strides strides;
};

void copy(const Shape& shape, const View& from, const View& to) {
  // The last axes move as one block, as far as they are dense on both sides.
  int rank = shape.size();
  int64_t block = 1;
  while (rank > 0 && (shape[rank - 1] == 1 ||
                      (from.strides[rank - 1] == block && to.strides[rank - 1] == block))) {
    block *= shape[--rank];
  }
  const Shape blocks = shape.range(0, rank);
  const int64_t count = element_count(blocks);
  const int64_t size = from.element_size;
  for (int64_t i = 0; i < count; ++i) {
    std::memcpy(to.data + offset_of(i, blocks, to.strides) * size,
                from.data + offset_of(i, blocks, from.strides) * size, block * size);
  }
}

}  // namespace

int64_t resolve_index(int64_t index, int64_t extent) {
  require(index >= -extent && index < extent, "index {} is out of range for an axis of length {}",
          index, extent);
  return index < 0 ? index + extent : index;
}

void run(const kind::Constant& kind, Operands /*in*/, const Array& out) {
  kind.weight->read(0, out.bytes());
}

void run(const kind::Iota& /*kind*/, Operands /*in*/, const Array& out) {
  std::iota(out.values<int64_t>().begin(), out.values<int64_t>().end(), int64_t{0});
}

void run(const kind::RandomBits& /*kind*/, Operands in, const Array& out) {
  const std::span key = in[0].values<const uint64_t>();
  philox::Stream{key[0], key[1]}.fill(0, out.values<uint32_t>().data(), out.size());
}

void run(const kind::Reshape& /*kind*/, Operands in, const Array& out) {
  std::memmove(out.data(), in[0].data(), out.byte_size());
}

void run(const kind::Transpose& kind, Operands in, const Array& out) {
  View from(in[0]);
  from.strides = permuted(from.strides, kind.order);
  copy(out.shape(), from, View(out));
}

void run(const kind::Broadcast& /*kind*/, Operands in, const Array& out) {
  View from(in[0]);
  from.strides = broadcast_strides(in[0].shape(), from.strides, out.rank());
  copy(out.shape(), from, View(out));
}

void run(const kind::Slice& kind, Operands in, const Array& out) {
  View from(in[0]);
  from.advance(kind.axis, kind.start);
  from.strides[kind.axis] *= kind.step;
  copy(out.shape(), from, View(out));
}

void run(const kind::Concat& kind, Operands in, const Array& out) {
  View to(out);
  for (const Array& part : in) {
    copy(part.shape(), View(part), to);
    to.advance(kind.axis, part.shape()[kind.axis]);
  }
}

void run(const kind::Update& kind, Operands in, const Array& out) {
  run(kind::Reshape{}, in, out);
  View to(out);
  to.advance(kind.axis, kind.start);
  copy(in[1].shape(), View(in[1]), to);
}

void run(const kind::Pad& kind, Operands in, const Array& out) {
  run(kind::Broadcast{}, in.subspan(1), out.reshaped({out.size()}));
  View to(out);
  for (int axis = 0; axis < out.rank(); ++axis) to.advance(axis, kind.before[axis]);
  copy(in[0].shape(), View(in[0]), to);
}

void run(const kind::Gather& kind, Operands in, const Array& out) {
  const int64_t extent = in[0].shape()[kind.axis];
  const int64_t outer = element_count(in[0].shape().range(0, kind.axis));
  const int64_t row_bytes = size_after(in[0], kind.axis) * size_of(out.dtype());
  std::byte* to = out.data();
  for (int64_t block = 0; block < outer; ++block) {
    for (const int64_t index : in[1].values<const int64_t>()) {
      const int64_t row = block * extent + resolve_index(index, extent);
      std::memcpy(to, in[0].data() + row * row_bytes, row_bytes);
      to += row_bytes;
    }
  }
}

}  // namespace tercel::reference
