#include <algorithm>

#include "backends/cpu/kernels/kernels.h"
#include "backends/cpu/kernels/lines.h"
#include "backends/cpu/kernels/merges.h"

namespace tercel::cpu {
namespace {

/// Many at a call, since they may be short.
void emit_row_reduction(PlanBuilder& builder, ReduceFunction function, const View& from,
                        const View& to, Lines lines, float divisor) {
  Step step(builder);
  const Place input = step.read(from);
  const Place output = step.write(to);
  const Split split(builder.threads(), lines.outer, 8 + lines.length / 8);
  step.emit("reduce", lines.outer * lines.length,
            [=, reduce = builder.routines().reduce_rows](const Frame& frame) {
              split.run([&](Range rows, int) {
                reduce(function,
                       {frame.at(input) + rows.first * lines.length, rows.size(), lines.length,
                        lines.length, frame.at(output) + rows.first, divisor});
              });
            });
}

void emit_reduction(PlanBuilder& builder, ReduceFunction function, const View& from, const View& to,
                    Lines lines, double divisor) {
  if (from.dtype == DType::f32 && lines.inner == 1) {
    emit_row_reduction(builder, function, from, to, lines, static_cast<float>(divisor));
    return;
  }
  Step step(builder);
  const Place input = step.read(from);
  const Place output = step.write(to);
  const int64_t bytes = size_of(from.dtype);
  // Floats are summed in four registers, and the other types in cache.
  const int64_t width = from.dtype == DType::f32 ? 4 * builder.routines().lanes : 1024 / bytes;
  const StripLoop strips(lines, width, builder.threads(), 32 / bytes);
  const Reducer reduce(from.dtype, function, builder.routines());
  step.emit("reduce", lines.outer * lines.length * lines.inner, [=](const Frame& frame) {
    const std::byte* source = frame.at<std::byte>(input);
    auto* results = frame.at<std::byte>(output);
    strips.run([&](const Strip& strip) {
      const int64_t first = strip.block * lines.inner;
      reduce({source + (first * lines.length + strip.column) * bytes, lines.length, lines.inner,
              strip.width, results + (first + strip.column) * bytes},
             divisor);
    });
  });
}

/// Into how many equal pieces to cut a long reduction that has too few results to keep the threads
/// busy, or to read memory in order.
int64_t piece_count(Lines lines) {
  constexpr int64_t least_piece = 4096;
  const int64_t most = std::min(lines.length * lines.inner / least_piece, lines.length / 16);
  for (int64_t pieces = std::min<int64_t>(most, 64 / lines.outer); pieces >= 4; --pieces) {
    if (lines.length % pieces == 0) return pieces;
  }
  return 1;
}

}  // namespace

void lower_reduce(PlanBuilder& builder, const Group& group) {
  const Tensor& x = group.result();
  const auto& [function, axes] = *as<kind::Reduce>(x);
  const View& source = builder.view(input_of(x));
  Axes order = source.layout.order();
  if (!lines_in(order, source.layout.shape, axes)) order = with_innermost(order, axes);
  Lines lines = lines_in(order, source.layout.shape, axes).value_or(Lines());
  const double divisor = function == ReduceFunction::mean ? static_cast<double>(lines.length) : 1;

  View input = builder.dense(source, order);
  if (const int64_t pieces = piece_count(lines); pieces > 1) {
    const View partial =
        builder.temporary(x.dtype(), Layout::row_major({lines.outer, pieces, lines.inner}));
    emit_reduction(builder, function, input, partial,
                   {lines.outer * pieces, lines.length / pieces, lines.inner}, 1);
    input = partial;
    lines.length = pieces;
  }
  emit_reduction(builder, function, input, builder.result(x, order), lines, divisor);
}

}  // namespace tercel::cpu
