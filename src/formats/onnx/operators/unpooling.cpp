#include "ops/unpooling.h"

#include "formats/onnx/operators/arguments.h"
#include "formats/onnx/operators/families.h"
#include "formats/onnx/operators/windows.h"

namespace tercel::onnx {
namespace {

Tensor columns_to_image(const Call& call) {
  const Shape extents(call.integers(1));
  return ops::fold_columns(call.input(0), extents, stated_window(call, Shape(call.integers(2))));
}

Tensor max_unpool(const Call& call) {
  const Tensor& x = call.input(0);
  const Tensor& offsets = call.input(1);
  const Window window = checked_window(call, x, Shape(call.attribute<Integers>("kernel_shape")));
  Shape least = x.shape();
  for (int i = 0; i < window.size(); ++i) {
    const WindowAxis& axis = window[i];
    least[i + 2] = element_count({x.extent(i + 2), axis.stride}) - axis.stride + axis.reach() -
                   axis.pad_before - axis.pad_after;
  }
  const Shape shape = call.has_input(2) ? Shape(call.integers(2)) : least;
  require(shape.size() == x.rank(), "cannot unpool {} to {}", x.shape(), shape);
  if (shape == least || !std::ranges::equal(least, shape, std::less_equal())) {
    return ops::unpool(x, offsets, shape);
  }
  // MaxPool counts its offsets in the stated shape, but the standard's own example counts them in
  // the least one, and pads that. Only the offsets themselves can tell which is meant.
  Tensor larger = reshape(iota(element_count(shape)), shape);
  for (int axis = 0; axis < x.rank(); ++axis) larger = slice(larger, axis, 0, least[axis]);
  const Tensor counts_in_least =
      bitwise_and(ops::lie_under_window(offsets, least, window),
                  logical_not(ops::lie_under_window(offsets, shape, window)));
  const Tensor moved = take(reshape(larger, {-1}), where(counts_in_least, offsets, 0), 0);
  return ops::unpool(x, where(counts_in_least, moved, offsets), shape);
}

}  // namespace

Family unpooling_operators() {
  return {
      {"Col2Im", columns_to_image},
      {"MaxUnpool", max_unpool},
  };
}

}  // namespace tercel::onnx
