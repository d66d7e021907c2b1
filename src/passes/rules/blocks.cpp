// Weights that a model dequantizes block by block, in the standard's operators.

#include "core/shapes.h"
#include "graph/products.h"
#include "passes/match.h"
#include "passes/rules/rules.h"
#include "tercel/functions.h"

namespace tercel::rules {
namespace {

/// A matrix that repeats each of `values` for a block of positions along one axis.
struct Blocked {
  Tensor values;
  int64_t block;
};

std::optional<Blocked> as_blocked(const Tensor& x, int axis) {
  const auto* cut = as<kind::Slice>(x);
  const bool ends_early = cut != nullptr && cut->axis == axis && cut->start == 0 && cut->step == 1;
  const Tensor& whole = ends_early ? input_of(x) : x;
  if (x.rank() != 2 || !is<kind::Reshape>(whole) || !is<kind::Broadcast>(input_of(whole)))
    return {};
  const Tensor& copies = input_of(whole);
  if (copies.rank() != 3) return {};
  const int64_t block = copies.extent(axis + 1);
  Shape blocks = x.shape();
  blocks[axis] = ceil_div(blocks[axis], block);
  Shape once = blocks;
  once.insert(axis + 1, 1);
  if (input_of(copies).shape() != once || copies.size() != element_count(blocks) * block) return {};
  return Blocked{reshape(input_of(copies), blocks), block};
}

}  // namespace

Tensor fuse_block_weights(const Tensor& x, const Context&) {
  if (!is<kind::MatMul>(x) || x.size() == 0) return {};
  const Tensor& b = input_of(x, 1);
  const int depth_axis = is<kind::Transpose>(b) ? 1 : 0;
  const Tensor& weights = depth_axis == 1 ? input_of(b) : b;
  if (b.rank() != 2 || !is_constant(b) || !is<kind::Dequantize>(weights)) return {};
  const Tensor& bytes = input_of(weights);
  const std::optional<Blocked> scales = as_blocked(input_of(weights, 1), depth_axis);
  if (!scales || scales->block % 16 != 0 || bytes.shape() != weights.shape() ||
      input_of(weights, 1).shape() != weights.shape()) {
    return {};
  }

  // Codes are unsigned, so signed ones and their zero points move up by half of their range.
  const bool is_widened = is<kind::Cast>(bytes) && !as<kind::Cast>(bytes)->keeps_bits;
  const DType stored = is_widened ? input_of(bytes).dtype() : bytes.dtype();
  const bool has_nibbles = stored == DType::i4 || stored == DType::u4;
  const int bits = has_nibbles ? 4 : 8;
  if (stored == DType::i4 && bytes.dtype() != DType::i8) return {};
  const bool is_signed = has_nibbles ? stored == DType::i4 : bytes.dtype() == DType::i8;
  const int offset = is_signed ? 1 << (bits - 1) : 0;
  const auto by_column = [&](const Tensor& y) { return depth_axis == 1 ? y : matrix_transpose(y); };
  const auto unsigned_codes = [&](const Tensor& y) {
    return by_column(bitcast(y, DType::u8) + offset);
  };

  const Tensor& zero = input_of(weights, 2);
  const Shape blocks = by_column(scales->values).shape();
  Tensor zeros;
  if (zero.size() == 1 && is_uniformly(zero, 0)) {
    zeros = full(DType::f32, blocks, offset);
  } else {
    // Zero points of 4 bits are repeated first and widened after.
    const bool widens = is<kind::Cast>(zero) && !as<kind::Cast>(zero)->keeps_bits;
    const std::optional<Blocked> stated = as_blocked(widens ? input_of(zero) : zero, depth_axis);
    if (!stated || stated->block != scales->block || zero.shape() != weights.shape()) return {};
    if (has_nibbles && stated->values.dtype() != stored) return {};
    zeros = cast(unsigned_codes(cast(stated->values, zero.dtype())), DType::f32);
  }

  const int64_t spare = blocks[1] * scales->block - b.extent(0);
  Tensor codes = pad(unsigned_codes(bytes), {0, 0}, {0, spare}, 0);
  if (has_nibbles) {
    const int64_t pairs = codes.extent(1) / 2;
    codes = slice(codes, 1, 0, pairs, 2) + slice(codes, 1, 1, pairs, 2) * 16;
  }
  return block_matmul({bits, scales->block}, input_of(x),
                      reshape(codes, {blocks[0], blocks[1], -1}), by_column(scales->values), zeros);
}

}  // namespace tercel::rules
