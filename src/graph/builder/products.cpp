#include "graph/products.h"

#include "core/fail.h"
#include "core/shapes.h"
#include "graph/spellings.h"
#include "tercel/functions.h"

namespace tercel {
namespace {

Shape product_shape(const Shape& a, const Shape& b) {
  require(a.back() == b[b.size() - 2], "cannot multiply matrices of shapes {} and {}", a, b);
  Shape shape = broadcast_shapes(a.range(0, a.size() - 2), b.range(0, b.size() - 2));
  shape.push_back(a[a.size() - 2]);
  shape.push_back(b.back());
  return shape;
}

}  // namespace

Tensor matmul(const Tensor& a, const Tensor& b) {
  require(a.dtype() == b.dtype() && a.dtype() != DType::boolean,
          "matmul takes numbers of one type, not {} and {}", a.dtype(), b.dtype());
  require(a.rank() > 0 && b.rank() > 0, "cannot multiply matrices of shapes {} and {}", a.shape(),
          b.shape());
  if (b.rank() == 1) return squeeze(matmul(a, expand_dims(b, 1)), -1);
  if (a.rank() == 1) return squeeze(matmul(expand_dims(a, 0), b), -2);
  const Shape shape = product_shape(a.shape(), b.shape());
  if (a.extent(-1) == 0) return full(a.dtype(), shape, 0);
  return make_node(kind::MatMul{}, {a, b}, a.dtype(), shape);
}

Tensor attention(const Tensor& query, const Tensor& key, const Tensor& value, double scale,
                 const Tensor& mask) {
  return masked_attention({scale}, query, key, value, mask, {});
}

Tensor masked_attention(const kind::Attention& attributes, const Tensor& query, const Tensor& key,
                        const Tensor& value, const Tensor& mask, const Tensor& kept) {
  std::vector<Tensor> inputs{query, key, value};
  require(query.rank() >= 2 && key.rank() >= 2 && value.rank() >= 2,
          "attention takes matrices, not {}, {} and {}", query.shape(), key.shape(), value.shape());
  const Shape scores = product_shape(query.shape(), matrix_transpose(key).shape());
  if (mask) {
    require(broadcasts_to(mask.shape(), scores), "a mask of {} does not fit scores of {}",
            mask.shape(), scores);
    inputs.push_back(mask);
  }
  for (const Tensor& input : inputs) {
    require(is_float(input.dtype()) && input.dtype() == query.dtype(),
            "attention takes floats of one type, not {} and {}", query.dtype(), input.dtype());
  }
  if (kept) {
    require(mask && kept.dtype() == DType::boolean && broadcasts_to(kept.shape(), scores),
            "{} {} cannot choose between a mask and scores of {}", kept.dtype(), kept.shape(),
            scores);
    inputs.push_back(kept);
  }
  return make_node(attributes, std::move(inputs), query.dtype(),
                   product_shape(scores, value.shape()));
}

Tensor unpack_codes(const Tensor& bytes, int64_t bits) {
  require(bytes.dtype() == DType::u8 && bytes.rank() > 0, "codes come in rows of uint8, not {} {}",
          bytes.dtype(), bytes.shape());
  if (bits == 8) return bytes;
  std::vector<uint8_t> units;
  for (int64_t shift = 0; shift < 8; shift += bits) units.push_back(1 << shift);
  const Tensor shifted = expand_dims(bytes, -1) / constant(Array::of({8 / bits}, units));
  Shape shape = bytes.shape();
  shape.back() *= 8 / bits;
  return reshape(bitwise_and(shifted, (1 << bits) - 1), shape);
}

Tensor block_matmul(const kind::BlockMatMul& attributes, const Tensor& a, const Tensor& codes,
                    const Tensor& scales, const Tensor& zero_points) {
  require(is_float(a.dtype()) && codes.dtype() == DType::u8,
          "it multiplies floats by codes in uint8, not {} by {}", a.dtype(), codes.dtype());
  Shape shape = a.shape();
  shape.back() = codes.extent(0);
  const Tensor product = make_node(attributes, {a, codes, scales, zero_points}, a.dtype(), shape);
  // The integer sum of a longer block could overflow.
  constexpr int64_t longest_block = 1 << 16;
  const bool suits_kernels = is_constant(codes) && is_constant(scales) &&
                             is_constant(zero_points) && attributes.block <= longest_block;
  return suits_kernels ? product : spell_out(product);
}

}  // namespace tercel
