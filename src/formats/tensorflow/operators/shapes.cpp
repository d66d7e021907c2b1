// Shapes, and the operators that give views.

#include <algorithm>

#include "core/shapes.h"
#include "formats/common_operators.h"
#include "formats/tensorflow/operators/arguments.h"
#include "formats/tensorflow/operators/complex.h"
#include "formats/tensorflow/operators/families.h"
#include "graph/node.h"
#include "ops/axes.h"
#include "ops/slicing.h"

namespace tercel::tensorflow {
namespace {

Shape shape_in(const LazyValue& value) { return parts_of(value).real.shape(); }

Tensor as_list(const Shape& shape, DType dtype) {
  if (dtype == DType::i64) return list_constant(Integers(shape.begin(), shape.end()));
  require(std::ranges::all_of(shape, std::in_range<int32_t, int64_t>), "int32 cannot hold {}",
          shape);
  return list_constant(std::vector<int32_t>(shape.begin(), shape.end()));
}

std::vector<Tensor> shapes_of(const Call& call) {
  std::vector<Tensor> shapes;
  shapes.reserve(call.input_count());
  for (int i = 0; i < call.input_count(); ++i) {
    shapes.push_back(
        as_list(shape_in(call.value(i)), type_attribute(call, "out_type", DType::i32)));
  }
  return shapes;
}

Tensor size_of_input(const Call& call) {
  return reshape(as_list({element_count(shape_in(call.value(0)))},
                         type_attribute(call, "out_type", DType::i32)),
                 {});
}

Tensor rank_of(const Call& call) { return scalar(DType::i32, shape_in(call.value(0)).size()); }

Tensor broadcast_shape(const Call& call) {
  return as_list(broadcast_shapes(shape_input(call, 0), shape_input(call, 1)),
                 call.input(0).dtype());
}

LazyValues ensure_shape(const Call& call) {
  if (const auto* wanted = call.find_attribute<Integers>("shape")) {
    const Shape shape = shape_in(call.value(0));
    const auto fits = [](int64_t extent, int64_t declared) {
      return declared < 0 || extent == declared;
    };
    require(std::ranges::equal(shape, *wanted, fits), "it takes the shape {}", Shape(*wanted));
  }
  return {call.value(0)};
}

Tensor reshape_to(const Call& call) {
  const Tensor& x = call.input(0);
  Shape shape = shape_input(call, 1);
  // Where a -1 stands beside a 0, TensorFlow works it out from the extents that are not 0.
  if (auto* open = std::ranges::find(shape, -1);
      open != shape.end() && std::ranges::count(shape, 0) > 0) {
    const auto filled_size = [](Shape extents) {
      std::ranges::replace_if(extents, [](int64_t extent) { return extent <= 0; }, 1);
      return element_count(extents);
    };
    *open = filled_size(x.shape()) / filled_size(shape);
  }
  return reshape(x, shape);
}

Tensor squeeze_axes(const Call& call) {
  Tensor x = call.input(0);
  Axes axes;
  for (const int64_t axis : call.attribute("squeeze_dims", Integers()))
    axes.push_back(resolve_axis(axis, x.rank()));
  for (int axis = x.rank() - 1; axis >= 0; --axis) {
    if (axes.empty() ? x.extent(axis) == 1 : std::ranges::count(axes, axis) > 0)
      x = squeeze(x, axis);
  }
  return x;
}

Tensor box(const Call& call) {
  return ops::slice_box(call.input(0), shape_input(call, 1), shape_input(call, 2));
}

/// `x[i]`, for an index that a run computes, as in a loop. Reading it would cut the plan.
Tensor computed_row(const Call& call, const ops::StridedSlice& masks) {
  const bool picks_row = call.input(1).size() == 1 && masks.shrink_mask == 1 &&
                         masks.ellipsis_mask == 0 && masks.new_axis_mask == 0;
  return picks_row && !is_constant(call.input(1)) ? take(call.input(0), scalar_input(call, 1), 0)
                                                  : Tensor();
}

Tensor strided_slice(const Call& call) {
  ops::StridedSlice key{.begin_mask = call.integer("begin_mask", 0),
                        .end_mask = call.integer("end_mask", 0),
                        .ellipsis_mask = call.integer("ellipsis_mask", 0),
                        .new_axis_mask = call.integer("new_axis_mask", 0),
                        .shrink_mask = call.integer("shrink_axis_mask", 0)};
  if (Tensor row = computed_row(call, key)) return row;
  key.begin = call.integers(1);
  key.end = call.integers(2);
  key.strides = call.integers(3);
  return ops::strided_slice(call.input(0), key);
}

std::vector<Tensor> split_evenly(const Call& call) {
  return ops::split_evenly(call.input(1), integer_input(call, 0),
                           count_attribute(call, "num_split"));
}

std::vector<Tensor> unstack(const Call& call) {
  const int64_t axis = call.integer("axis", 0);
  const int64_t count = count_attribute(call, "num");
  require(call.input(0).extent(axis) == count, "it takes {} parts along axis {}", count, axis);
  return ops::unstack(call.input(0), axis);
}

}  // namespace

Family shape_operators() {
  return {
      {"BroadcastArgs", broadcast_shape},
      {"BroadcastTo", broadcast_to_shape},
      {"EnsureShape", ensure_shape},
      {"ExpandDims", add_axis},
      {"Rank", rank_of},
      {"Reshape", reshape_to},
      {"ReverseV2", reverse_axes},
      {"Shape", shapes_of},
      {"ShapeN", shapes_of},
      {"Size", size_of_input},
      {"Slice", box},
      {"Split", split_evenly},
      {"SplitV", split_by_lengths},
      {"Squeeze", squeeze_axes},
      {"StridedSlice", strided_slice},
      {"Transpose", permute_axes},
      {"Unpack", unstack},
      {"VariableShape", shapes_of},
  };
}

}  // namespace tercel::tensorflow
