
#include "formats/common_operators.h"
#include "formats/tensorflow/operators/arguments.h"
#include "formats/tensorflow/operators/families.h"
#include "ops/blocks.h"
#include "ops/images.h"
#include "ops/indexing.h"
#include "ops/padding.h"

namespace tercel::tensorflow {
namespace {

template <bool axis_is_last>
Tensor concatenate(const Call& call) {
  const int64_t axis = integer_input(call, axis_is_last ? call.input_count() - 1 : 0);
  std::vector<Tensor> parts = call.inputs();
  parts.erase(axis_is_last ? parts.end() - 1 : parts.begin());
  return concat(parts, axis);
}

Tensor stack(const Call& call) { return ops::stack(call.inputs(), call.integer("axis", 0)); }

Tensor pad_with_value(const Call& call) {
  const Tensor& x = call.input(0);
  const Margins margins(call, 1);
  return pad(x, margins.before, margins.after,
             call.has_input(2) ? call.input(2) : ops::zero_of(x.dtype()));
}

Tensor pad_with_mirror(const Call& call) {
  using enum ops::Extension;
  const Margins margins(call, 1);
  return ops::extend(
      call.input(0), margins.before, margins.after,
      choice<ops::Extension>(call, "mode", {{"REFLECT", reflect}, {"SYMMETRIC", symmetric}}));
}

template <Tensor (*function)(const Tensor&, int64_t, ops::BlockOrder)>
Tensor move_blocks(const Call& call) {
  const auto moved = [&](const Tensor& x) {
    return function(x, call.attribute<int64_t>("block_size"), ops::BlockOrder::blocks_first);
  };
  return has_channels_first(call) ? moved(call.input(0))
                                  : ops::channels_last(moved(ops::channels_first(call.input(0))));
}

/// The first versions have square blocks, whose size is an attribute.
std::pair<Shape, Margins> blocks_and_margins(const Call& call) {
  const auto* size = call.find_attribute<int64_t>("block_size");
  return {size != nullptr ? Shape{*size, *size} : shape_input(call, 1),
          Margins(call, call.input_count() - 1)};
}

Tensor space_to_batch(const Call& call) {
  const auto [block, margins] = blocks_and_margins(call);
  return ops::space_to_batch(call.input(0), block, margins.before, margins.after,
                             ops::zero_of(call.input(0).dtype()));
}

Tensor batch_to_space(const Call& call) {
  const auto [block, margins] = blocks_and_margins(call);
  return ops::batch_to_space(call.input(0), block, margins.before, margins.after);
}

Tensor reverse_sequences(const Call& call) {
  const Axes axes = distinct_axes(
      {call.attribute<int64_t>("seq_dim"), call.integer("batch_dim", 0)}, call.input(0).rank());
  return ops::reverse_sequences(call.input(0), call.input(1), axes[0], axes[1]);
}

Tensor band(const Call& call) {
  const Tensor& x = call.input(0);
  const Tensor above = ops::positions(x, -1) - ops::positions(x, -2);
  const auto within = [&](const Tensor& distance, int input) {
    const Tensor most = cast(scalar_input(call, input), DType::i64);
    return bitwise_or(less(most, 0), less_equal(distance, most));
  };
  return where(bitwise_and(within(-above, 1), within(above, 2)), x, ops::zero_of(x.dtype()));
}

/// The later versions have operands for other diagonals, and for the size of the matrix.
void expect_main_diagonal(const Call& call, int input) {
  if (call.has_input(input) && std::ranges::any_of(call.integers(input), std::identity()))
    fail(ErrorCode::unsupported, "Tercel has it for the main diagonal only");
}

Tensor diagonal_matrix(const Call& call) {
  expect_main_diagonal(call, 1);
  const Tensor& values = call.input(0);
  const int64_t length = values.extent(-1);
  const auto extent = [&](int input) {
    return call.has_input(input) ? std::max(integer_input(call, input), length) : length;
  };
  Shape shape = values.shape();
  shape.back() = extent(2);
  shape.push_back(extent(3));
  const Tensor elsewhere = call.has_input(4) ? scalar_input(call, 4) : ops::zero_of(values.dtype());
  return ops::with_diagonal(broadcast_to(elsewhere, shape), values);
}

Tensor diagonal_of(const Call& call) {
  expect_main_diagonal(call, 1);
  const Tensor& x = call.input(0);
  return slice(ops::merge_axes(x, x.rank() - 2, x.rank()), -1, 0,
               std::min(x.extent(-2), x.extent(-1)), x.extent(-1) + 1);
}

Tensor with_diagonal(const Call& call) {
  expect_main_diagonal(call, 2);
  return ops::with_diagonal(call.input(0), call.input(1));
}

}  // namespace

Family rearrangement_operators() {
  return {
      {"BatchToSpace", batch_to_space},
      {"BatchToSpaceND", batch_to_space},
      {"Concat", concatenate<false>},
      {"ConcatV2", concatenate<true>},
      {"DepthToSpace", move_blocks<ops::depth_to_space>},
      {"MatrixBandPart", band},
      {"MatrixDiag", diagonal_matrix},
      {"MatrixDiagV2", diagonal_matrix},
      {"MatrixDiagV3", diagonal_matrix},
      {"MatrixDiagPart", diagonal_of},
      {"MatrixDiagPartV2", diagonal_of},
      {"MatrixDiagPartV3", diagonal_of},
      {"MatrixSetDiag", with_diagonal},
      {"MatrixSetDiagV2", with_diagonal},
      {"MatrixSetDiagV3", with_diagonal},
      {"MirrorPad", pad_with_mirror},
      {"Pack", stack},
      {"Pad", pad_with_value},
      {"PadV2", pad_with_value},
      {"ReverseSequence", reverse_sequences},
      {"Roll", roll_axes},
      {"SpaceToBatch", space_to_batch},
      {"SpaceToBatchND", space_to_batch},
      {"SpaceToDepth", move_blocks<ops::space_to_depth>},
      {"Tile", tile_axes},
  };
}

}  // namespace tercel::tensorflow
