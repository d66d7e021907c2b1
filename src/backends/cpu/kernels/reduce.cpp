#include <algorithm>

#include "backends/cpu/kernels/kernels.h"
#include "backends/cpu/split.h"

namespace tercel::cpu {
namespace {

/// The input, as it lies in memory, is [outer, length, inner].
struct Extents {
  int64_t outer = 1;
  int64_t length = 1;
  int64_t inner = 1;
};

/// None unless the reduced axes are neighbours in `order`.
std::optional<Extents> extents_in(const Axes& order, const Shape& shape, const Axes& reduced) {
  Extents extents;
  for (const int axis : order) {
    if (std::ranges::count(reduced, axis) == 0) {
      (extents.length == 1 ? extents.outer : extents.inner) *= shape[axis];
    } else if (extents.inner == 1) {
      extents.length *= shape[axis];
    } else {
      return std::nullopt;
    }
  }
  return extents;
}

void emit_reduction(PlanBuilder& builder, ReduceFunction function, const View& from, const View& to,
                    Extents extents, float divisor) {
  Step step(builder);
  const Place input = step.read(from);
  const Place output = step.write(to);
  const Routines* routines = &builder.routines();
  const auto [outer, length, inner] = extents;
  const int64_t strip = std::min(inner, 4 * routines->lanes);
  const int64_t strips = ceil_div(inner, strip);
  const Split split(builder.threads(), outer * strips, 10 + length * strip / 8);
  step.emit("reduce", outer * length * inner, [=](const Frame& frame) {
    split.run([&](Range part, int) {
      for (int64_t i = part.first; i < part.last; ++i) {
        const int64_t column = i % strips * strip;
        const float* source =
            frame.at(input) + i / strips * extents.length * extents.inner + column;
        float* result = frame.at(output) + i / strips * extents.inner + column;
        if (extents.inner == 1) {
          *result = routines->reduce_row(function, source, extents.length) / divisor;
        } else {
          routines->reduce_columns(function,
                                   {source, extents.length, extents.inner,
                                    std::min(strip, extents.inner - column), result, divisor});
        }
      }
    });
  });
}

/// Into how many equal pieces to cut a long reduction that has too few results to keep the threads
/// busy, or to read memory in order.
int64_t piece_count(Extents extents) {
  constexpr int64_t least_piece = 4096;
  const int64_t most = std::min(extents.length * extents.inner / least_piece, extents.length / 16);
  for (int64_t pieces = std::min<int64_t>(most, 64 / extents.outer); pieces >= 4; --pieces) {
    if (extents.length % pieces == 0) return pieces;
  }
  return 1;
}

}  // namespace

void lower_reduce(PlanBuilder& builder, const Group& group) {
  const Tensor& x = group.result();
  const auto& [function, axes] = *as<kind::Reduce>(x);
  const View& source = builder.view(input_of(x));
  Axes order = source.layout.order();
  if (!extents_in(order, source.layout.shape, axes)) order = with_innermost(order, axes);
  Extents extents = extents_in(order, source.layout.shape, axes).value_or(Extents());
  const float divisor = function == ReduceFunction::mean ? static_cast<float>(extents.length) : 1;

  View input = builder.dense(source, order);
  if (const int64_t pieces = piece_count(extents); pieces > 1) {
    const View partial =
        builder.temporary(DType::f32, Layout::row_major({extents.outer, pieces, extents.inner}));
    emit_reduction(builder, function, input, partial,
                   {extents.outer * pieces, extents.length / pieces, extents.inner}, 1);
    input = partial;
    extents.length = pieces;
  }
  emit_reduction(builder, function, input, builder.result(x, order), extents, divisor);
}

}  // namespace tercel::cpu
