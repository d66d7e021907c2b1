#include <algorithm>

#include "core/shapes.h"
#include "formats/common_operators.h"
#include "formats/tflite/operators/families.h"
#include "formats/tflite/operators/operands.h"
#include "ops/axes.h"
#include "ops/blocks.h"
#include "ops/padding.h"
#include "ops/slicing.h"

namespace tercel::tflite {
namespace {

Tensor shape_constant(const Shape& shape, DType dtype) {
  return cast(list_constant(Integers(shape.begin(), shape.end())), dtype);
}

Tensor shape_of(const Call& call) {
  return shape_constant(call.input(0).shape(), declared_type(call));
}

Tensor rank_of(const Call& call) { return scalar(DType::i32, call.input(0).rank()); }

Tensor common_shape(const Call& call) {
  return shape_constant(broadcast_shapes(shape_input(call, 0), shape_input(call, 1)),
                        call.input(0).dtype());
}

/// What stands for 0 in the first operand.
Tensor zero(const Call& call) {
  const Tensor zero_point = quantization_of(call, Side::input, 0).zero_point;
  return zero_point ? zero_point : ops::zero_of(call.input(0).dtype());
}

Tensor fill(const Call& call) { return broadcast_to(call.input(1), shape_input(call, 0)); }
Tensor zeros_like(const Call& call) { return broadcast_to(zero(call), call.input(0).shape()); }

Tensor change_shape(const Call& call) {
  if (call.has_input(1) && call.input(1).rank() == 1) {
    return reshape(call.input(0), shape_input(call, 1));
  }
  // Old converters write the shape of a scalar as [0].
  const Shape shape(call.attribute<Integers>("new_shape"));
  return reshape(call.input(0), shape == Shape{0} ? Shape() : shape);
}

Tensor drop_axes(const Call& call) {
  Tensor x = call.input(0);
  const Axes listed = distinct_axes(call.attribute<Integers>("axes"), x.rank());
  for (int axis = x.rank() - 1; axis >= 0; --axis) {
    if (listed.empty() ? x.extent(axis) == 1 : std::ranges::count(listed, axis) > 0)
      x = squeeze(x, axis);
  }
  return x;
}

Tensor concatenate(const Call& call) {
  std::vector<Tensor> parts(call.input_count());
  for (int i = 0; i < call.input_count(); ++i) parts[i] = as_in_result(call, i);
  if (flag(call, "activation")) fail(ErrorCode::unsupported, "it cannot have an activation");
  return concat(parts, call.attribute<int64_t>("axis"));
}

Tensor pack(const Call& call) { return ops::stack(call.inputs(), call.attribute<int64_t>("axis")); }

std::vector<Tensor> unpack(const Call& call) {
  const int64_t axis = call.attribute<int64_t>("axis");
  require(call.input(0).extent(axis) == call.output_count(), "it has {} outputs for axis {}",
          call.output_count(), axis);
  return ops::unstack(call.input(0), axis);
}

std::vector<Tensor> split_evenly(const Call& call) {
  return ops::split_evenly(call.input(1), integer_input(call, 0), call.output_count());
}

/// From a matrix with a row for each axis.
struct Margins {
  Margins(const Call& call, int input) {
    const Integers pairs = call.integers(input);
    require(pairs.size() % 2 == 0, "its margins are no pairs");
    for (size_t i = 0; i < pairs.size(); ++i) (i % 2 == 0 ? before : after).push_back(pairs[i]);
  }

  Shape before;
  Shape after;
};

Tensor pad_constant(const Call& call) {
  const auto [before, after] = Margins(call, 1);
  return pad(call.input(0), before, after,
             call.has_input(2) ? reshape(call.input(2), {}) : zero(call));
}

Tensor pad_mirrored(const Call& call) {
  const auto [before, after] = Margins(call, 1);
  return ops::extend(call.input(0), before, after,
                     flag(call, "symmetric") ? ops::Extension::symmetric : ops::Extension::reflect);
}

Tensor pad_between(const Call& call) {
  Tensor x = call.input(0);
  const Tensor value = reshape(call.input(1), {});
  const Shape between(call.attribute<Integers>("between"));
  for (int axis = 0; axis < between.size(); ++axis) {
    const int64_t gap = element_count({between[axis]});
    if (gap == 0 || x.extent(axis) == 0) continue;
    const Tensor spaced = ops::pad_axis(expand_dims(x, axis + 1), axis + 1, 0, gap, value);
    x = ops::slice_range(ops::merge_axes(spaced, axis, axis + 2), axis, 0, -gap);
  }
  return pad(x, Shape(call.attribute<Integers>("before")), Shape(call.attribute<Integers>("after")),
             value);
}

Tensor space_to_batch(const Call& call) {
  const auto [before, after] = Margins(call, 2);
  return ops::space_to_batch(call.input(0), shape_input(call, 1), before, after, zero(call));
}

Tensor batch_to_space(const Call& call) {
  const auto [before, after] = Margins(call, 2);
  return ops::batch_to_space(call.input(0), shape_input(call, 1), before, after);
}

}  // namespace

Family shape_operators() {
  return {
      {"BATCH_TO_SPACE_ND", batch_to_space},
      {"BROADCAST_ARGS", common_shape},
      {"BROADCAST_TO", broadcast_to_shape},
      {"CONCATENATION", concatenate},
      {"EXPAND_DIMS", add_axis},
      {"FILL", fill},
      {"MIRROR_PAD", pad_mirrored},
      {"PACK", pack},
      {"PAD", pad_constant},
      {"PADV2", pad_constant},
      {"RANGE", range_between},
      {"RANK", rank_of},
      {"RESHAPE", change_shape},
      {"REVERSE_V2", reverse_axes},
      {"SHAPE", shape_of},
      {"SPACE_TO_BATCH_ND", space_to_batch},
      {"SPLIT", split_evenly},
      {"SPLIT_V", split_by_lengths},
      {"SQUEEZE", drop_axes},
      {"STABLEHLO_PAD", pad_between},
      {"TILE", tile_axes},
      {"TRANSPOSE", permute_axes},
      {"UNPACK", unpack},
      {"ZEROS_LIKE", zeros_like},
  };
}

}  // namespace tercel::tflite
