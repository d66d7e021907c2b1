// Weights of a few bits, with a scale and a zero point for each block.

#include <bit>
#include <utility>

#include "core/shapes.h"
#include "formats/onnx/operators/microsoft/families.h"
#include "formats/onnx/operators/microsoft/operands.h"
#include "graph/products.h"
#include "ops/axes.h"

namespace tercel::onnx {
namespace {

int bits_of(const Call& call) {
  const int64_t bits = call.integer("bits", 4);
  refuse_if(bits != 2 && bits != 4 && bits != 8, fmt::format("a code of {} bits", bits));
  return static_cast<int>(bits);
}

int64_t checked_block(int64_t block) {
  require(block >= 16 && std::has_single_bit(static_cast<uint64_t>(block)),
          "block_size must be a power of two from 16 on, not {}", block);
  return block;
}

/// The zero points in bytes, of which each row of blocks has whole ones.
Tensor unpacked_zeros(const Tensor& bytes, const Shape& blocks, int bits) {
  Shape packed = blocks;
  packed.back() = ceil_div(blocks.back() * bits, 8);
  return slice(unpack_codes(reshape(bytes, packed), bits), -1, 0, blocks.back());
}

Tensor matmul_n_bits(const Call& call) {
  const Tensor& a = call.input(0);
  const int bits = bits_of(call);
  const int64_t block = checked_block(call.attribute<int64_t>("block_size"));
  const int64_t depth = call.attribute<int64_t>("K");
  require(a.extent(-1) == depth, "it takes rows of {}, not {}", depth, a.shape());
  const Shape blocks{call.attribute<int64_t>("N"), ceil_div(depth, block)};
  require(blocks[0] >= 0, "it cannot have {} columns", blocks[0]);
  const Tensor codes = reshape(call.input(1), {blocks[0], blocks[1], block / 8 * bits});
  const Tensor scales = cast(reshape(call.input(2), blocks), DType::f32);
  Tensor zeros = full(DType::f32, blocks, 1 << (bits - 1));
  if (const Tensor stated = call.optional_input(3)) {
    zeros = cast(
        is_float(stated.dtype()) ? reshape(stated, blocks) : unpacked_zeros(stated, blocks, bits),
        DType::f32);
  }
  if (!call.has_input(4)) {
    const bool rounds_inputs = call.integer("accuracy_level", 0) == 4;
    return plus_bias(call, 5, block_matmul({bits, block, rounds_inputs}, a, codes, scales, zeros));
  }
  // Each row names its block, so there are no runs for a kernel to use.
  const Tensor owners = slice(call.input(4), 0, 0, depth);
  const Tensor steps = slice(ops::merge_axes(unpack_codes(codes, bits), 1, 3), 1, 0, depth);
  const Tensor weights =
      (cast(steps, DType::f32) - take(zeros, owners, 1)) * take(scales, owners, 1);
  return plus_bias(call, 5, matmul(a, cast(matrix_transpose(weights), a.dtype())));
}

Tensor gather_block_quantized(const Call& call) {
  const Tensor& table = call.input(0);
  const Tensor indices = cast(call.input(1), DType::i64);
  const Tensor& scales = call.input(2);
  const int64_t block = checked_block(call.integer("block_size", 128));
  const int gathered = resolve_axis(call.integer("gather_axis", 0), table.rank());
  const int blocked = resolve_axis(call.integer("quantize_axis", 1), table.rank());
  // Bytes pack their codes along the last axis. The types of 4 bits have an element for each.
  const bool is_packed = table.dtype() == DType::u8;
  const int bits = is_packed ? bits_of(call) : 8;
  refuse_if(bits < 8 && gathered == table.rank() - 1, "gathering along the packed axis");
  Shape blocks = table.shape();
  blocks.back() *= 8 / bits;
  const int64_t length = std::exchange(blocks[blocked], ceil_div(blocks[blocked], block));
  require(scales.shape() == blocks, "scales of {} do not describe {} in blocks of {}",
          scales.shape(), table.shape(), block);

  // A value for each code that is taken, from one for each block.
  const auto spread = [&](const Tensor& values) {
    if (gathered == blocked) {
      const Tensor owners = where(less(indices, 0), indices + length, indices) / block;
      return cast(take(values, owners, gathered), DType::f32);
    }
    const int axis = blocked < gathered ? blocked : blocked + indices.rank() - 1;
    const Tensor rows = cast(take(values, indices, gathered), DType::f32);
    return slice(ops::repeat(rows, axis, std::min(block, length)), axis, 0, length);
  };
  const Tensor taken = take(table, indices, gathered);
  const Tensor codes = cast(is_packed ? unpack_codes(taken, bits) : taken, DType::f32);
  Tensor zeros = scalar(DType::f32, is_packed ? 1 << (bits - 1) : 0);
  if (const Tensor stated = call.optional_input(3)) {
    zeros = spread(is_packed ? unpacked_zeros(stated, blocks, bits) : reshape(stated, blocks));
  }
  return cast((codes - zeros) * spread(scales), scales.dtype());
}

}  // namespace

Family block_quantized_operators() {
  return {
      {"GatherBlockQuantized", gather_block_quantized},
      {"MatMulNBits", matmul_n_bits},
  };
}

}  // namespace tercel::onnx
