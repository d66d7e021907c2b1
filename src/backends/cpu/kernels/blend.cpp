#include <algorithm>

#include "backends/cpu/kernels/kernels.h"
#include "backends/cpu/split.h"

namespace tercel::cpu {

// The result keeps the input's order in memory.
void lower_blend(PlanBuilder& builder, const Group& group) {
  const Tensor& x = group.result();
  const int axis = as<kind::Blend>(x)->axis;
  const View& source = builder.view(input_of(x));
  const Axes order = source.layout.order();
  const Shape inside = permuted(x.shape(), order);
  const auto place = static_cast<int>(std::ranges::find(order, axis) - order.begin());
  const int64_t blocks = element_count(inside.range(0, place));
  const BlendedRows sizes{.extent = input_of(x).extent(axis),
                          .positions = x.extent(axis),
                          .inner = element_count(inside.range(place + 1, inside.size())),
                          .taps = input_of(x, 1).extent(0)};
  // Threads share out the blocks, or else the positions.
  const bool cuts_blocks = blocks >= 4 * int64_t{builder.threads()};
  const int64_t count = cuts_blocks ? blocks : sizes.positions;
  const int64_t flops = 2 * x.size() * sizes.taps;
  const Split split(builder.threads(), count,
                    flops / count / std::min<int64_t>(sizes.inner, 8) + 1);

  Step step(builder);
  const Place input = step.read(builder.dense(source, order));
  const Place indices = step.read(builder.row_major(builder.view(input_of(x, 1))));
  const Place weights = step.read(builder.row_major(builder.view(input_of(x, 2))));
  const Place output = step.write(builder.result(x, order));
  step.emit("blend", flops, [=, blend = builder.routines().blend](const Frame& frame) {
    split.run([&](Range part, int) {
      const Range own = cuts_blocks ? part : Range{0, blocks};
      BlendedRows task = sizes;
      task.input = frame.at(input) + own.first * sizes.extent * sizes.inner;
      task.indices = frame.at<int64_t>(indices);
      task.weights = frame.at(weights);
      task.output = frame.at(output) + own.first * sizes.positions * sizes.inner;
      task.blocks = own.size();
      task.first = cuts_blocks ? 0 : part.first;
      task.last = cuts_blocks ? sizes.positions : part.last;
      blend(task);
    });
  });
}

}  // namespace tercel::cpu
