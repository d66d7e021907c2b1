#include "core/shapes.h"
#include "formats/common_operators.h"
#include "formats/openvino/operators/attributes.h"
#include "formats/openvino/operators/families.h"
#include "formats/openvino/operators/windows.h"
#include "ops/axes.h"
#include "ops/blocks.h"
#include "ops/indexing.h"
#include "ops/padding.h"
#include "ops/unpooling.h"
#include "tercel/array_api.h"

namespace tercel::openvino {
namespace {

Tensor concatenate(const Call& call) { return concat(call.inputs(), integer(call, "axis")); }

Tensor tile(const Call& call) { return xp::tile(call.input(0), Shape(call.integers(1))); }

Tensor pad_axes(const Call& call) {
  using enum ops::Extension;
  const Tensor& x = call.input(0);
  const Shape before(call.integers(1));
  const Shape after(call.integers(2));
  const auto extension = mode<std::optional<ops::Extension>>(
      call, "pad_mode",
      {{"constant", {}}, {"edge", edge}, {"reflect", reflect}, {"symmetric", symmetric}});
  if (extension) return ops::extend(x, before, after, *extension);
  return pad(x, before, after,
             call.has_input(3) ? reshape(call.input(3), {}) : ops::zero_of(x.dtype()));
}

Tensor reverse(const Call& call) {
  const Tensor& x = call.input(0);
  if (mode<bool>(call, "mode", {{"index", true}, {"mask", false}}))
    return xp::flip(x, axes_input(call, 1, x.rank()));
  const Shape marks(call.integers(1));
  Axes axes;
  for (int axis = 0; axis < marks.size(); ++axis) {
    if (marks[axis] != 0) axes.push_back(axis);
  }
  return xp::flip(x, axes);
}

Tensor reverse_sequence(const Call& call) {
  const Tensor& x = call.input(0);
  const Axes axes =
      distinct_axes({integer(call, "seq_axis", 1), integer(call, "batch_axis", 0)}, x.rank());
  return ops::reverse_sequences(x, call.input(1), axes[0], axes[1]);
}

template <Tensor (*function)(const Tensor&, int64_t, ops::BlockOrder)>
Tensor move_blocks(const Call& call) {
  using enum ops::BlockOrder;
  return function(
      call.input(0), integer(call, "block_size", 1),
      mode<ops::BlockOrder>(call, "mode",
                            {{"blocks_first", blocks_first}, {"depth_first", channels_first}}));
}

/// A list of the operators on batches, without its entry for the batch itself.
Shape after_batch(const Call& call, int input) {
  const Shape list(call.integers(input));
  require(!list.empty() && list[0] == (input == 1 ? 1 : 0), "{} would change the batch axis itself",
          list);
  return list.range(1, list.size());
}

Tensor space_to_batch(const Call& call) {
  const Tensor& x = call.input(0);
  return ops::space_to_batch(x, after_batch(call, 1), after_batch(call, 2), after_batch(call, 3),
                             ops::zero_of(x.dtype()));
}

Tensor batch_to_space(const Call& call) {
  return ops::batch_to_space(call.input(0), after_batch(call, 1), after_batch(call, 2),
                             after_batch(call, 3));
}

Tensor shuffle_channels(const Call& call) {
  const Tensor& x = call.input(0);
  const int axis = resolve_axis(integer(call, "axis", 1), x.rank());
  return reshape(swap_axes(ops::split_axis(x, axis, integer(call, "group", 1)), axis, axis + 1),
                 x.shape());
}

/// Darknet's, which takes the elements for those of a larger image with fewer channels.
Tensor reorganize(const Call& call) {
  const Tensor& x = call.input(0);
  const Integers strides = integers(call, "stride");
  require(x.rank() == 4 && !strides.empty() && strides[0] > 0, "it takes images and a stride");
  const int64_t stride = strides[0];
  const Shape result = ops::space_to_depth(x, stride).shape();
  const Tensor larger = reshape(x, {x.extent(0), -1, x.extent(2) * stride, x.extent(3) * stride});
  return reshape(ops::space_to_depth(larger, stride), result);
}

Tensor extract_patches(const Call& call) {
  Tensor x = call.input(0);
  const Window window = padded_window(call, x, per_axis(call, "sizes", 2, 0), "rates");
  for (const int axis : {3, 2}) {
    const WindowAxis& along = window[axis - 2];
    x = ops::pad_axis(x, axis, along.pad_before, along.pad_after, 0);
    const int64_t places =
        std::max<int64_t>(x.extent(axis) - along.reach() + along.stride, 0) / along.stride;
    x = take(x, expand_dims(iota(along.size), 1) * along.dilation + iota(places) * along.stride,
             axis);
  }
  return ops::merge_axes(permute_dims(x, {0, 2, 4, 1, 3, 5}), 1, 4);
}

Tensor columns_to_image(const Call& call) {
  const Tensor& x = call.input(0);
  const Tensor images =
      ops::fold_columns(x.rank() == 2 ? expand_dims(x, 0) : x, Shape(call.integers(1)),
                        stated_window(call, Shape(call.integers(2))));
  return x.rank() == 2 ? squeeze(images, 0) : images;
}

}  // namespace

Family rearrangement_operators() {
  return {
      {"BatchToSpace", batch_to_space},
      {"Col2Im", columns_to_image},
      {"Concat", concatenate},
      {"DepthToSpace", move_blocks<ops::depth_to_space>},
      {"ExtractImagePatches", extract_patches},
      {"Pad", pad_axes},
      {"ReorgYolo", reorganize},
      {"Reverse", reverse},
      {"ReverseSequence", reverse_sequence},
      {"Roll", roll_axes},
      {"ShuffleChannels", shuffle_channels},
      {"SpaceToBatch", space_to_batch},
      {"SpaceToDepth", move_blocks<ops::space_to_depth>},
      {"Tile", tile},
  };
}

}  // namespace tercel::openvino
