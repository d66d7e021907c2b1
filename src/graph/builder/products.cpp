#include "core/fail.h"
#include "core/shapes.h"
#include "graph/node.h"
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
  return make_node(kind::Attention{scale}, std::move(inputs), query.dtype(),
                   product_shape(scores, value.shape()));
}

}  // namespace tercel
