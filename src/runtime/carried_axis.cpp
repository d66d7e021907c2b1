#include "runtime/carried_axis.h"

#include <algorithm>

#include "graph/node.h"

namespace tercel {
namespace {

using OperandAxes = std::optional<std::vector<int>>;

/// The first operands have these axes, and the rest are read whole.
OperandAxes leading(const Tensor& x, std::vector<int> axes) {
  axes.resize(inputs_of(x).size(), read_whole);
  return axes;
}

/// The first `count` operands broadcast to `x`.
OperandAxes broadcasting(const Tensor& x, int axis, size_t count) {
  std::vector<int> axes;
  for (size_t i = 0; i < count; ++i) {
    const Tensor& operand = input_of(x, i);
    const int own = axis - (x.rank() - operand.rank());
    axes.push_back(own >= 0 && operand.shape()[own] != 1 ? own : read_whole);
  }
  return leading(x, std::move(axes));
}

/// The one axis along which `x` works, if it is such a kind. All its operands have the rank of `x`.
std::optional<int> working_axis(const Tensor& x) {
  if (const auto* slice = as<kind::Slice>(x)) return slice->axis;
  if (const auto* concat = as<kind::Concat>(x)) return concat->axis;
  if (const auto* update = as<kind::Update>(x)) return update->axis;
  if (const auto* sort = as<kind::ArgSort>(x)) return sort->axis;
  if (const auto* cumulative = as<kind::Cumulative>(x)) return cumulative->axis;
  if (const auto* softmax = as<kind::Softmax>(x)) return softmax->axis;
  return std::nullopt;
}

/// Whether the axis is the same one of the first operand, and no other operand has it.
bool only_passes(const Tensor& x, int axis) {
  if (const auto* reduce = as<kind::Reduce>(x)) return std::ranges::count(reduce->axes, axis) == 0;
  if (const auto* norm = as<kind::Normalize>(x)) return axis < x.rank() - norm->axis_count;
  if (const auto* custom = as<kind::Custom>(x))
    return axis == 0 && custom->kernel->keeps_rows_apart;
  if (const auto* blend = as<kind::Blend>(x)) return axis != blend->axis;
  if (is<kind::Pad>(x)) return x.shape()[axis] == input_of(x).shape()[axis];
  if (is<kind::BlockMatMul>(x)) return axis < x.rank() - 1;
  if (is<kind::Pool>(x)) return axis <= 1;
  return as_conv(x) != nullptr && axis == 0;
}

OperandAxes of_gather(const Tensor& x, int axis) {
  const int first = as<kind::Gather>(x)->axis;
  const int count = input_of(x, 1).rank();
  if (axis >= first && axis < first + count) return leading(x, {read_whole, axis - first});
  return leading(x, {axis < first ? axis : axis - count + 1});
}

}  // namespace

OperandAxes carried_axes(const Tensor& x, int axis) {
  const size_t count = inputs_of(x).size();
  const int from_end = x.rank() - axis;
  if (is_elementwise(x) || is<kind::Broadcast>(x)) return broadcasting(x, axis, count);
  if (const auto* transpose = as<kind::Transpose>(x)) return leading(x, {transpose->order[axis]});
  if (is<kind::Gather>(x)) return of_gather(x, axis);
  if (only_passes(x, axis)) return leading(x, {axis});
  if (working_axis(x).value_or(axis) != axis) return std::vector<int>(count, axis);
  if (is<kind::MatMul, kind::QuantizedMatMul>(x)) {
    if (from_end > 2) return broadcasting(x, axis, 2);
    if (from_end == 2) return leading(x, {input_of(x).rank() - 2});
    if (is<kind::MatMul>(x)) return leading(x, {read_whole, input_of(x, 1).rank() - 1});
  }
  if (is<kind::Attention>(x) && from_end > 2) return broadcasting(x, axis, count);
  if (is<kind::Scatter>(x) && axis > 0) return leading(x, {axis, read_whole, axis});
  if (is<kind::Lstm>(x) && axis == 1) return leading(x, {1, read_whole, 0, 0});
  if (is<kind::Gru>(x) && axis == 1) return leading(x, {1, read_whole, 0});
  return std::nullopt;
}

}  // namespace tercel
