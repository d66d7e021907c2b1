#include <algorithm>
#include <cstring>

#include "backends/cpu/kernels/kernels.h"
#include "backends/cpu/split.h"
#include "reference/kernels.h"

namespace tercel::cpu {
namespace {

/// The table as [outer, extent, row], and the result as [outer, count, row].
struct Gather {
  Place table;
  Place indices;
  Place result;
  int64_t extent;
  int64_t count;
  int64_t row_bytes;
  Split split;

  template <int64_t FixedBytes>
  void copy_rows(const Frame& frame, Range rows) const {
    const int64_t bytes = FixedBytes != 0 ? FixedBytes : row_bytes;
    const int64_t* picks = frame.at<int64_t>(indices);
    const std::byte* from = frame.at<std::byte>(table) + rows.first / count * extent * bytes;
    auto* to = frame.at<std::byte>(result);
    const int64_t length = extent;  // in a register, which the stores cannot change
    for (int64_t row = rows.first; row < rows.last; from += length * bytes) {
      const int64_t position = row == rows.first ? row % count : 0;
      const int64_t end = std::min(row + count - position, rows.last);
      for (const int64_t* pick = picks + position; row < end; ++row, ++pick) {
        const int64_t index = *pick + (*pick < 0 ? length : 0);
        if (index < 0 || index >= length) reference::resolve_index(*pick, length);  // throws
        std::memcpy(to + row * bytes, from + index * bytes, bytes);
      }
    }
  }

  void operator()(const Frame& frame) const {
    split.run([&](Range rows, int) {
      switch (row_bytes) {
        case 1: copy_rows<1>(frame, rows); break;
        case 2: copy_rows<2>(frame, rows); break;
        case 4: copy_rows<4>(frame, rows); break;
        case 8: copy_rows<8>(frame, rows); break;
        case 16: copy_rows<16>(frame, rows); break;
        default: copy_rows<0>(frame, rows);
      }
    });
  }
};

}  // namespace

// The result keeps the table's order in memory, with the indices' axes in place of the one taken.
void lower_gather(PlanBuilder& builder, const Group& group) {
  const Tensor& x = group.result();
  const Tensor& source = input_of(x);
  const int taken = as<kind::Gather>(x)->axis;
  const int index_rank = input_of(x, 1).rank();
  const Axes order = builder.view(source).layout.order();
  Axes result_order;
  int64_t row = 1;
  for (const int axis : order) {
    row = axis == taken ? 1 : row * source.extent(axis);
    if (axis != taken) result_order.push_back(axis < taken ? axis : axis + index_rank - 1);
    for (int i = 0; axis == taken && i < index_rank; ++i) result_order.push_back(taken + i);
  }
  const int64_t row_bytes = row * size_of(x.dtype());
  Step step(builder);
  const Gather gather{step.read(builder.dense(builder.view(source), order)),
                      step.read(builder.row_major(builder.view(input_of(x, 1)))),
                      step.write(builder.result(x, result_order)),
                      source.extent(taken),
                      input_of(x, 1).size(),
                      row_bytes,
                      Split(builder.threads(), x.size() / row, 4 + row_bytes / 8)};
  step.emit("gather", 0, gather);
}

}  // namespace tercel::cpu
