#include "formats/openvino/operators/coded.h"

#include "core/minute.h"
#include "core/shapes.h"
#include "formats/openvino/operators/attributes.h"
#include "graph/node.h"
#include "graph/quantized.h"
#include "ops/axes.h"
#include "ops/quantization.h"

namespace tercel::openvino {
namespace {

/// (codes - zero point) * scale, in f32. All three have the same number of axes.
struct Coded {
  Tensor codes;
  Tensor scale;
  Tensor zero_point;  ///< Of the codes' type.

  Tensor decoded() const { return ops::dequantize(codes, {scale, zero_point}); }
};

bool converts(const Tensor& x) { return is<kind::Cast>(x) && !as<kind::Cast>(x)->keeps_bits; }

/// The bytes or nibbles that `x` was converted from.
Tensor codes_of(const Tensor& x) {
  if (!converts(x) || !is_byte(input_of(x).dtype())) return {};
  const Tensor& bytes = input_of(x);
  const bool were_nibbles = converts(bytes) && bits_of(input_of(bytes).dtype()) == 4 &&
                            is_minute_integer(input_of(bytes).dtype());
  return were_nibbles ? input_of(bytes) : bytes;
}

/// `zero` in the type of the codes, if that holds it.
Tensor as_code(const Call& call, const Tensor& zero, DType dtype) {
  if (!is_constant(zero)) return {};
  if (is<kind::Reshape>(zero)) {
    const Tensor code = as_code(call, input_of(zero), dtype);
    return code ? reshape(code, zero.shape()) : code;
  }
  if (const Tensor codes = codes_of(zero); codes && codes.dtype() == dtype) return codes;
  const Tensor code = cast(zero, dtype);
  const bool fits =
      call.read(cast(code, zero.dtype())).to_doubles() == call.read(zero).to_doubles();
  return fits ? code : Tensor();
}

Coded aligned(const Tensor& codes, const Tensor& scale, const Tensor& zero_point) {
  const auto with_all_axes = [&](const Tensor& y) {
    return reshape(y, broadcast_shapes(y.shape(), Shape::filled(codes.rank(), 1)));
  };
  return {codes, with_all_axes(cast(scale, DType::f32)), with_all_axes(zero_point)};
}

std::optional<Coded> as_spelled(const Call& call, const Tensor& x) {
  if (is<kind::Dequantize>(x) && input_of(x).shape() == x.shape()) {
    return aligned(input_of(x), input_of(x, 1), input_of(x, 2));
  }
  if (!is(x, BinaryFunction::multiply) || !is_constant(input_of(x, 1))) return std::nullopt;
  const Tensor& centered = input_of(x);
  const bool subtracts = is(centered, BinaryFunction::subtract);
  const Tensor codes = codes_of(subtracts ? input_of(centered) : centered);
  if (!codes || codes.shape() != x.shape()) return std::nullopt;
  const Tensor zero =
      subtracts ? as_code(call, input_of(centered, 1), codes.dtype()) : scalar(codes.dtype(), 0);
  return zero ? std::optional(aligned(codes, input_of(x, 1), zero)) : std::nullopt;
}

/// A scale or a zero point of codes that are reshaped. No tensor unless it varies along one axis at
/// most, which the reshape leaves whole.
Tensor reshaped(const Tensor& parameter, const Shape& from, const Shape& to) {
  Shape shape = Shape::filled(to.size(), 1);
  if (parameter.size() == 1) return reshape(parameter, shape);
  const auto old_axis = static_cast<int>(std::ranges::find(parameter.shape(), parameter.size()) -
                                         parameter.shape().begin());
  for (int axis = 0; axis < to.size() && old_axis < from.size(); ++axis) {
    if (to[axis] == parameter.size() &&
        element_count(to.range(0, axis)) == element_count(from.range(0, old_axis))) {
      shape[axis] = to[axis];
      return reshape(parameter, shape);
    }
  }
  return {};
}

/// Looks through the views that the converter leaves on weights.
std::optional<Coded> as_coded(const Call& call, const Tensor& x, int views_left = 4) {
  if (views_left == 0 || !is<kind::Reshape, kind::Transpose>(x)) return as_spelled(call, x);
  const std::optional<Coded> inner = as_coded(call, input_of(x), views_left - 1);
  if (!inner) return std::nullopt;
  const auto viewed = [&](const Tensor& y) {
    const auto* transpose = as<kind::Transpose>(x);
    return transpose != nullptr ? permute_dims(y, transpose->order)
                                : reshaped(y, input_of(x).shape(), x.shape());
  };
  const Coded coded{make_node(x.node().kind, {inner->codes}, inner->codes.dtype(), x.shape()),
                    viewed(inner->scale), viewed(inner->zero_point)};
  return coded.scale && coded.zero_point ? std::optional(coded) : std::nullopt;
}

/// Compressed weights are spelled in f16, and OpenVINO too decodes them without that rounding.
Tensor unwidened(const Tensor& x) {
  return converts(x) && is_constant(x) && is_narrow_float(input_of(x).dtype()) ? input_of(x) : x;
}

/// Of f32 `weights`, or else of what they are a reshape of, which has an axis for their groups.
std::optional<Coded> as_compressed(const Call& call, const Tensor& weights) {
  if (weights.dtype() != DType::f32 || !is_constant(weights) || weights.size() == 0)
    return std::nullopt;
  const Tensor x = unwidened(weights);
  const std::optional<Coded> coded = as_coded(call, x);
  return !coded && is<kind::Reshape>(x) ? as_coded(call, input_of(x)) : coded;
}

/// A Dequantize with one scale, among whose possible values are all those of `x`. Quantizers move a
/// FakeQuantize ahead of whatever only picks and places values.
Tensor grid_of(const Tensor& x, int& visits_left) {
  if (--visits_left < 0 || is_constant(x)) return {};
  if (is<kind::Dequantize>(x)) {
    return input_of(x, 1).rank() == 0 && input_of(x, 2).rank() == 0 ? x : Tensor();
  }
  const auto* pool = as<kind::Pool>(x);
  const auto is_filled = [](const WindowAxis& axis) {
    return axis.dilation == 1 && std::max(axis.pad_before, axis.pad_after) < axis.size;
  };
  const bool picks = pool != nullptr && pool->function == kind::Pool::Function::max &&
                     std::ranges::all_of(pool->window, is_filled);
  if (picks || is_view(x) || is<kind::Gather>(x)) return grid_of(input_of(x), visits_left);
  if (!is<kind::Concat>(x)) return {};
  Tensor first = grid_of(input_of(x), visits_left);
  for (const Tensor& part : std::span(inputs_of(x)).subspan(1)) {
    const Tensor other = first ? grid_of(part, visits_left) : first;
    if (!other || !same(input_of(other, 1), input_of(first, 1)) ||
        !same(input_of(other, 2), input_of(first, 2)))
      return {};
  }
  return first;
}

}  // namespace

Tensor layer_operand(const Call& call, const Tensor& x) {
  if (x.dtype() != DType::f32 || is<kind::Dequantize>(x)) return x;
  if (const std::optional<Coded> coded = as_coded(call, unwidened(x))) return coded->decoded();
  int visits_left = 64;
  const Tensor grid = grid_of(x, visits_left);
  if (!grid) return x;
  const Tensor& scale = input_of(grid, 1);
  const Tensor& zero = input_of(grid, 2);
  return dequantize_bytes(quantize_bytes(x, scale, zero), scale, zero);
}

Tensor narrow_weights(const Call& call, const Tensor& weights, int depth_axis) {
  std::optional<Coded> coded = as_compressed(call, weights);
  if (!coded || weights.rank() != 2) return layer_operand(call, weights);
  // The codes are [features, blocks, block], or [blocks, block, features].
  const int64_t depth = weights.extent(depth_axis);
  if (coded->codes.shape() == weights.shape()) {
    int64_t block = 128;
    while (depth % block != 0) block /= 2;
    const auto in_blocks = [&](const Tensor& y) {
      return ops::split_axis(y, depth_axis, y.extent(depth_axis) == 1 ? 1 : depth / block);
    };
    coded = {in_blocks(coded->codes), in_blocks(coded->scale), in_blocks(coded->zero_point)};
  }
  const Shape& shape = coded->codes.shape();
  const int inner = depth_axis + 1;
  if (shape.size() != 3 || shape[2 - 2 * depth_axis] != weights.extent(1 - depth_axis) ||
      shape[inner] % 16 != 0 || coded->scale.extent(inner) != 1 ||
      coded->zero_point.extent(inner) != 1) {
    return layer_operand(call, weights);
  }
  Shape blocks = shape;
  blocks.erase(inner);
  const auto repeated = [&](const Tensor& y) {
    const Tensor each = broadcast_to(squeeze(y, inner), blocks);
    return ops::repeat(each, depth_axis, shape[inner]);
  };
  return ops::dequantize(reshape(coded->codes, weights.shape()),
                         {repeated(coded->scale), repeated(coded->zero_point)});
}

Tensor take_rows(const Call& call, const Tensor& table, const Tensor& indices) {
  const std::optional<Coded> coded = as_compressed(call, table);
  if (!coded || table.rank() == 0 || coded->codes.rank() == 0 ||
      coded->codes.extent(0) != table.extent(0)) {
    // A table of f16 stays that narrow too.
    if (converts(table) && is_constant(table))
      return cast(take(input_of(table), indices, 0), table.dtype());
    return take(table, indices, 0);
  }
  const Tensor list = reshape(indices, {indices.size()});
  const auto rows = [&](const Tensor& y) {
    return y.extent(0) == table.extent(0) ? take(y, list, 0) : y;
  };
  const Coded taken{rows(coded->codes), rows(coded->scale), rows(coded->zero_point)};
  return reshape(taken.decoded(), take(table, indices, 0).shape());
}

}  // namespace tercel::openvino
