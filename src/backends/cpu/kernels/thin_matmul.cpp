// A few rows times a matrix that changes from run to run, as a query is scored against documents.
// Packing the matrix would take several times as long as reading it once.

#include <algorithm>

#include "backends/cpu/kernels/epilogue.h"
#include "backends/cpu/kernels/kernels.h"
#include "backends/cpu/split.h"
#include "core/denormals.h"
#include "graph/labels.h"

namespace tercel::cpu {

bool lower_thin_matmul(PlanBuilder& builder, const Group& group) {
  const Tensor& x = group.anchor();
  if (!is<kind::MatMul>(x) || is_constant(input_of(x, 1))) return false;
  const View& matrix = builder.view(input_of(x, 1));
  const int rank = matrix.layout.rank();
  const int64_t depth = matrix.layout.shape[rank - 2];
  const int64_t columns = x.extent(-1);
  const int64_t rows = x.size() / columns;
  const Routines* routines = &builder.routines();
  if (rows > tile_rows || input_of(x, 1).size() != depth * columns || depth < 2 * routines->lanes ||
      !matrix.layout.is_contiguous_along(rank - 2)) {
    return false;
  }

  const Axes order = axis_range(0, x.rank());
  Step step(builder);
  const Place a = step.read(builder.row_major(builder.view(input_of(x, 0))));
  const Place b = step.read(matrix);
  const PlacedEpilogue epilogue(builder, step, group, order);
  const Place c = step.write(builder.result(group.result(), order));
  const int64_t width = routines->panel_width;
  const Split split(builder.threads(), ceil_div(columns, width), width * depth * (rows + 1) / 8);
  step.emit("matmul", flop_count(x),
            [=, stride = matrix.layout.strides.back(),
             c_rows = evenly_spaced(rows, columns)](const Frame& frame) {
              split.run([&](Range panels, int) {
                const DenormalsAsZero mode;
                const Finish finish = epilogue.resolve(frame);
                for (int64_t panel = panels.first; panel < panels.last; ++panel) {
                  const int64_t first = panel * width;
                  const RowSet results{frame.at(c) + first, c_rows.data(), rows,
                                       std::min(width, columns - first)};
                  for (int64_t row = 0; row < rows; ++row) {
                    routines->dot_rows(frame.at(a) + row * depth, frame.at(b) + first * stride,
                                       stride, results.columns, depth, results.base + c_rows[row]);
                  }
                  finish_in_place(*routines, finish.from(first, first), results);
                }
              });
            });
  return true;
}

}  // namespace tercel::cpu
