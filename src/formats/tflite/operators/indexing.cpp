#include "ops/indexing.h"

#include <algorithm>

#include "core/shapes.h"
#include "formats/common_operators.h"
#include "formats/tflite/operators/families.h"
#include "formats/tflite/operators/operands.h"
#include "graph/node.h"
#include "ops/axes.h"
#include "ops/selection.h"
#include "ops/slicing.h"

namespace tercel::tflite {
namespace {

bool joins_rows(const Tensor& x) { return is<kind::Concat>(x) && as<kind::Concat>(x)->axis == 0; }

/// Takes whole parts of a concatenation as they are. Converters write to a list by slicing it and
/// joining the pieces, which would copy all of it in each round of an unrolled loop.
Tensor take_box(const Call& call) {
  const Tensor& x = call.input(0);
  Tensor box = ops::slice_box(x, shape_input(call, 1), shape_input(call, 2));
  const auto* cut = as<kind::Slice>(box);
  if (cut == nullptr || cut->axis != 0 || !same(input_of(box), x) || !joins_rows(x) ||
      box.size() == 0)
    return box;
  std::vector<Tensor> pieces;
  int64_t start = cut->start;
  for (const Tensor& part : inputs_of(x)) {
    const int64_t end = start + box.extent(0);
    if (end > 0 && start < part.extent(0)) {
      const Tensor piece = ops::slice_range(part, 0, std::max<int64_t>(start, 0), end);
      std::ranges::copy(joins_rows(piece) ? inputs_of(piece) : std::vector{piece},
                        std::back_inserter(pieces));
    }
    start -= part.extent(0);
  }
  return concat(pieces, 0);
}

Tensor strided_slice(const Call& call) {
  ops::StridedSlice key{call.integers(1),
                        call.integers(2),
                        call.integers(3),
                        call.attribute<int64_t>("begin_mask"),
                        call.attribute<int64_t>("end_mask"),
                        call.attribute<int64_t>("ellipsis_mask"),
                        call.attribute<int64_t>("new_axis_mask"),
                        call.attribute<int64_t>("shrink_mask")};
  if (flag(call, "offset")) key.end = call.read(call.input(1) + call.input(2)).to_integers();
  return ops::strided_slice(call.input(0), key);
}

/// Starts that would leave the tensor are moved back inside.
Tensor update_box(const Call& call) {
  const Tensor& x = call.input(0);
  const Tensor& box = call.input(1);
  require(box.rank() == x.rank() && call.input(2).size() == x.rank(), "its operands' ranks differ");
  // The starts stay tensors, since a cache is written at a new place in each run.
  const Tensor starts = cast(reshape(call.input(2), {x.rank()}), DType::i64);
  std::vector<Tensor> wholes{x};
  std::vector<std::pair<int, Tensor>> places;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const int64_t room = x.extent(axis) - box.extent(axis);
    require(room >= 0, "its update is larger than the tensor");
    if (room == 0) continue;
    const Tensor start = clip(ops::select(starts, 0, axis), 0, static_cast<double>(room));
    places.emplace_back(axis, start + iota(box.extent(axis)));
    wholes.push_back(take(wholes.back(), places.back().second, axis));
  }
  Tensor y = box;
  for (size_t i = places.size(); i-- > 0;) {
    const auto& [axis, positions] = places[i];
    y = ops::move_axis(
        scatter(ops::move_axis(wholes[i], axis, 0), positions, ops::move_axis(y, axis, 0)), 0,
        axis);
  }
  return y;
}

Tensor gather(const Call& call) {
  const Tensor& x = call.input(0);
  const int64_t axis = call.attribute<int64_t>("axis");
  if (is_constant(call.input(1)) && call.input(1).rank() == 0 && !flag(call, "batch_dims")) {
    if (const int64_t position = integer_input(call, 1); position >= 0)
      return ops::select(x, axis, position);
  }
  return ops::take_batched(x, ops::from_the_start(call.input(1), x.extent(axis)), axis,
                           call.attribute<int64_t>("batch_dims"));
}

Tensor look_up(const Call& call) {
  const Tensor& table = call.input(1);
  const Tensor rows = ops::from_the_start(call.input(0), table.extent(0));
  const auto [scale, zero_point] = quantization_of(call, Side::input, 1);
  if (!scale || quantization_of(call, Side::output, 0).scale) return take(table, rows, 0);
  const auto of_rows = [&](const Tensor& parameter) {
    return parameter.rank() > 0 && parameter.extent(0) > 1 ? take(parameter, rows, 0) : parameter;
  };
  return ops::dequantize(take(table, rows, 0), {of_rows(scale), of_rows(zero_point)});
}

Tensor gather_points(const Call& call) { return ops::take_points(call.input(0), call.input(1), 0); }

Tensor one_hot(const Call& call) {
  return ops::one_hot(call.input(0), integer_input(call, 1), call.attribute<int64_t>("axis"),
                      call.input(2), call.input(3));
}

Tensor reverse_sequences(const Call& call) {
  return ops::reverse_sequences(call.input(0), call.input(1), call.attribute<int64_t>("time_axis"),
                                call.attribute<int64_t>("batch_axis"));
}

Tensor set_diagonal(const Call& call) { return ops::with_diagonal(call.input(0), call.input(1)); }

Tensor diagonal_matrix(const Tensor& diagonal) {
  Shape shape = diagonal.shape();
  shape.push_back(diagonal.extent(-1));
  return ops::with_diagonal(full(diagonal.dtype(), shape, 0), diagonal);
}

std::vector<Tensor> unique(const Call& call) {
  const Tensor& x = call.input(0);
  const ops::Distinct distinct = ops::distinct_rows(call.compute(expand_dims(x, 1)), false);
  return {take(x, call.result(distinct.firsts), 0),
          cast(call.result(distinct.inverse), declared_type(call))};
}

}  // namespace

Family indexing_operators() {
  return {
      {"DYNAMIC_UPDATE_SLICE", update_box},
      {"EMBEDDING_LOOKUP", look_up},
      {"GATHER", gather},
      {"GATHER_ND", gather_points},
      {"MATRIX_DIAG", unary<diagonal_matrix>},
      {"MATRIX_SET_DIAG", set_diagonal},
      {"ONE_HOT", one_hot},
      {"REVERSE_SEQUENCE", reverse_sequences},
      {"SCATTER_ND", scatter_into_zeros},
      {"SLICE", take_box},
      {"SPARSE_TO_DENSE", sparse_to_dense},
      {"STRIDED_SLICE", strided_slice},
      {"UNIQUE", unique},
      {"WHERE", coordinates_of_true},
  };
}

}  // namespace tercel::tflite
