#include "core/shapes.h"
#include "formats/onnx/operators/arguments.h"
#include "formats/onnx/operators/families.h"
#include "ops/axes.h"
#include "ops/blocks.h"
#include "ops/indexing.h"
#include "ops/padding.h"

namespace tercel::onnx {
namespace {

Tensor concatenate(const Call& call) { return concat(call.inputs(), call.integer("axis", 1)); }

Tensor tile(const Call& call) {
  Tensor x = call.input(0);
  if (call.version() < 6) return ops::tile(x, integer_input(call, 2), integer_input(call, 1));
  const Shape repeats(call.integers(1));
  require(repeats.size() == x.rank(), "the repeats {} do not fit the axes of {}", repeats,
          x.shape());
  for (int axis = x.rank() - 1; axis >= 0; --axis) x = ops::tile(x, axis, repeats[axis]);
  return x;
}

Tensor pad_axes(const Call& call) {
  const Tensor& x = call.input(0);
  const Integers amounts = list(call, call.version() < 2 ? "paddings" : "pads", 1);
  const Axes axes =
      call.has_input(3) ? distinct_axes(call.integers(3), x.rank()) : axis_range(0, x.rank());
  require(std::ssize(amounts) == int64_t{2} * axes.size(), "{} amounts cannot pad {} axes",
          amounts.size(), axes.size());
  Shape before = Shape::filled(x.rank(), 0);
  Shape after = before;
  for (int i = 0; i < axes.size(); ++i) {
    before[axes[i]] = amounts[i];
    after[axes[i]] = amounts[axes.size() + i];
  }

  using enum ops::Extension;
  const auto extension = choice<std::optional<ops::Extension>>(
      call, "mode", {{"constant", {}}, {"edge", edge}, {"reflect", reflect}, {"wrap", wrap}});
  if (extension) return ops::extend(x, before, after, *extension);
  if (call.has_input(2) && call.input(2).size() > 0) return pad(x, before, after, call.input(2));
  const auto* value = call.find_attribute<float>("value");
  return pad(x, before, after,
             value != nullptr ? scalar(x.dtype(), *value) : ops::zero_of(x.dtype()));
}

Tensor center_crop_pad(const Call& call) {
  Tensor x = call.input(0);
  const Shape extents(call.integers(1));
  const auto* listed = call.find_attribute<Integers>("axes");
  const Axes axes = listed != nullptr ? distinct_axes(*listed, x.rank()) : axis_range(0, x.rank());
  require(extents.size() == axes.size(), "the extents {} do not fit {} axes", extents, axes.size());
  for (int i = 0; i < axes.size(); ++i) {
    const int64_t growth = element_count({extents[i]}) - x.extent(axes[i]);
    x = ops::pad_axis(x, axes[i], growth / 2, growth - growth / 2, ops::zero_of(x.dtype()));
  }
  return x;
}

Tensor depth_to_space(const Call& call) {
  using enum ops::BlockOrder;
  const auto order =
      choice<ops::BlockOrder>(call, "mode", {{"DCR", blocks_first}, {"CRD", channels_first}});
  return ops::depth_to_space(call.input(0), call.attribute<int64_t>("blocksize"), order);
}

Tensor space_to_depth(const Call& call) {
  return ops::space_to_depth(call.input(0), call.attribute<int64_t>("blocksize"));
}

Tensor triangle(const Call& call) {
  const Tensor& x = call.input(0);
  const Tensor diagonals = ops::positions(x, -1) - ops::positions(x, -2);
  const Tensor k = call.has_input(1) ? reshape(call.input(1), {}) : scalar(DType::i64, 0);
  return where(flag(call, "upper", true) ? less_equal(k, diagonals) : less_equal(diagonals, k), x,
               ops::zero_of(x.dtype()));
}

Tensor reverse_sequence(const Call& call) {
  const Axes axes = distinct_axes({call.integer("time_axis", 0), call.integer("batch_axis", 1)}, 2);
  return ops::reverse_sequences(call.input(0), call.input(1), axes[0], axes[1]);
}

}  // namespace

Family rearrangement_operators() {
  return {
      {"CenterCropPad", center_crop_pad},
      {"Concat", concatenate},
      {"DepthToSpace", depth_to_space},
      {"Pad", pad_axes},
      {"ReverseSequence", reverse_sequence},
      {"SpaceToDepth", space_to_depth},
      {"Tile", tile},
      {"Trilu", triangle},
  };
}

}  // namespace tercel::onnx
