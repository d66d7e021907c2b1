#include <algorithm>

#include "backends/cpu/kernels/kernels.h"
#include "backends/cpu/split.h"
#include "graph/labels.h"

namespace tercel::cpu {

void lower_double_matmul(PlanBuilder& builder, const Group& group) {
  // A task's rows of A stay in L2, at any usual depth, while it goes across its columns.
  constexpr int64_t side = 64;
  const Tensor& x = group.result();
  const Shape batch = x.shape().range(0, x.rank() - 2);
  const int64_t rows = x.extent(-2);
  const int64_t columns = x.extent(-1);
  const int64_t depth = input_of(x).extent(-1);
  const int64_t down = ceil_div(rows, side);
  const int64_t across = ceil_div(columns, side);
  const int64_t blocks = element_count(batch) * down * across;
  const Split split(builder.threads(), blocks, flop_count(x) / blocks / 16 + 1);

  Step step(builder);
  const auto read = [&](const Tensor& operand) {
    const View view = builder.row_major(builder.view(operand));
    const Strides strides = broadcast_strides(view.layout.shape, view.layout.strides, x.rank());
    return std::pair(step.read(view), strides.range(0, batch.size()));
  };
  const auto a = read(input_of(x, 0));
  const auto b = read(input_of(x, 1));
  const Place c = step.write(builder.result(x, axis_range(0, x.rank())));
  step.emit("matmul_f64", flop_count(x),
            [=, multiply = builder.routines().multiply_doubles](const Frame& frame) {
              split.run([&](Range part, int) {
                for (int64_t block = part.first; block < part.last; ++block) {
                  const int64_t matrix = block / across / down;
                  const int64_t row = block / across % down * side;
                  const int64_t column = block % across * side;
                  const auto matrix_of = [&](const std::pair<Place, Strides>& operand) {
                    return frame.at<double>(operand.first) +
                           offset_of(matrix, batch, operand.second);
                  };
                  multiply({.a = matrix_of(a) + row * depth,
                            .b = matrix_of(b) + column,
                            .c = frame.at<double>(c) + (matrix * rows + row) * columns + column,
                            .rows = std::min(side, rows - row),
                            .depth = depth,
                            .columns = std::min(side, columns - column),
                            .stride = columns});
                }
              });
            });
}

}  // namespace tercel::cpu
