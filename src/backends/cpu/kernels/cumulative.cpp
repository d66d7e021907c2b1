#include "backends/cpu/kernels/kernels.h"
#include "backends/cpu/kernels/lines.h"
#include "backends/cpu/kernels/merges.h"

namespace tercel::cpu {

void lower_cumulative(PlanBuilder& builder, const Group& group) {
  const Tensor& x = group.result();
  const auto [axis, merge] = *as<kind::Cumulative>(x);
  const View& source = builder.view(input_of(x));
  const Axes order = source.layout.order();
  const Lines lines = *lines_in(order, x.shape(), {axis});
  // Threads that go down the same short rows side by side would fetch each other's lines ahead.
  constexpr int64_t least_share_bytes = 16 << 10;
  const int64_t shares = std::max<int64_t>(lines.inner * size_of(x.dtype()) / least_share_bytes, 1);
  const auto threads = static_cast<int>(std::min<int64_t>(builder.threads(), lines.outer * shares));
  const StripLoop strips(lines, most_accumulated_columns, threads, 1);
  Step step(builder);
  const Place input = step.read(builder.dense(source, order));
  const Place output = step.write(builder.result(x, order));
  step.emit(
      "cumulative", x.size(),
      [=, bytes = size_of(x.dtype()), loops = merge_loops(x.dtype(), merge)](const Frame& frame) {
        strips.run([&](const Strip& strip) {
          const int64_t start = (strip.block * lines.length * lines.inner + strip.column) * bytes;
          loops->accumulate({frame.at<std::byte>(input) + start, lines.length, lines.inner,
                             strip.width, frame.at<std::byte>(output) + start});
        });
      });
}

}  // namespace tercel::cpu
