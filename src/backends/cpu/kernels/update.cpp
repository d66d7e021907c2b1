// Replaces a stretch of a tensor. Where the run gives one array as both operand and result, as it
// does for a growing cache, only the stretch moves.

#include <cstring>

#include "backends/cpu/kernels/kernels.h"
#include "backends/cpu/kernels/strided_copy.h"

namespace tercel::cpu {

void lower_update(PlanBuilder& builder, const Group& group) {
  const Tensor& x = group.result();
  const auto [axis, start] = *as<kind::Update>(x);
  const View before = builder.row_major(builder.view(input_of(x, 0)));
  const View& stretch = builder.view(input_of(x, 1));
  const View after = builder.result(x, axis_range(0, x.rank()));
  const View gap = after.with(after.layout.sliced(axis, start, stretch.layout.shape[axis]));
  // An address alone, so that the report has the traffic of a run in place.
  const auto origin = [&](const View& view) { return view.with({{0}, {1}, view.layout.offset}); };

  Step step(builder);
  const Place old_whole = step.read(origin(before));
  const Place new_whole = step.write(origin(after));
  const Place from = step.read(stretch);
  const Place to = step.write(gap);
  const StridedCopy copy(stretch.layout, gap.layout, size_of(x.dtype()), builder.routines());
  step.emit("update", 0,
            [=, bytes = byte_size(x), threads = builder.threads()](const Frame& frame) {
              if (frame.at<void>(old_whole) != frame.at<void>(new_whole)) {
                std::memcpy(frame.at<void>(new_whole), frame.at<void>(old_whole), bytes);
              }
              copy.run(frame.at<void>(from), frame.at<void>(to), threads);
            });
}

}  // namespace tercel::cpu
