#include "backends/cpu/kernels/copy.h"
#include "backends/cpu/kernels/kernels.h"
#include "backends/cpu/kernels/merges.h"
#include "core/memory.h"

namespace tercel::cpu {

// Each thread owns some rows of the table and reads all the indices, so updates stay in order. That
// pays only for rows that take longer to merge than an index takes to reject.
void lower_scatter(PlanBuilder& builder, const Group& group) {
  const Tensor& x = group.result();
  const MergeLoops* loops = merge_loops(x.dtype(), as<kind::Scatter>(x)->merge);
  const View rows = builder.row_major(builder.view(input_of(x, 1)));
  const View news = builder.row_major(builder.view(input_of(x, 2)));
  const View whole = builder.result(x, axis_range(0, x.rank()));
  emit_copy(builder, builder.view(input_of(x)), whole);

  Step step(builder);
  const Place indices = step.read(rows);
  const Place updates = step.read(news);
  const Place table = step.write(whole);
  const int64_t extent = x.extent(0);
  const int64_t width = x.size() / extent;
  const int64_t count = input_of(x, 1).size();
  const bool is_wide = width * size_of(x.dtype()) >= 2 * cache_line_bytes;
  const int threads = is_wide ? builder.threads() : 1;
  const int64_t parts = std::min<int64_t>(threads, task_count(threads, count * width / 2));
  step.emit("scatter", 0, [=](const Frame& frame) {
    parallel_for(threads, parts, [&](int64_t part, int) {
      loops->scatter({frame.at<void>(updates), frame.at<int64_t>(indices), count, width,
                      frame.at<void>(table), extent, part_of(extent, parts, part)});
    });
  });
}

}  // namespace tercel::cpu
