#include "formats/arguments.h"
#include "formats/pytorch/operators/common.h"
#include "graph/node.h"
#include "ops/determinant.h"

namespace tercel::pytorch {
namespace {

// With a `beta` of 0, even a NaN in the addend is ignored.
Tensor add_to(Args a, const Tensor& product) {
  const Tensor y = scaled(a, product, "alpha");
  return a.real("beta", 1) == 0 ? y : y + scaled(a, a.self(), "beta");
}

Tensor product(Args a) { return matmul(a.tensor("left"), a.tensor("right")); }
// Core ATen merges the batch and the heads for `bmm`, which would copy them, and hide attention
// from the rule that fuses it.
Tensor batched_product(Args a) {
  const Tensor left = a.tensor("left");
  const Tensor right = a.tensor("right");
  const Tensor& source = is<kind::Reshape>(left) ? input_of(left) : left;
  const bool merges_heads = source.rank() > 3 && left.rank() == 3 && right.rank() == 3 &&
                            source.extent(-2) == left.extent(1) &&
                            source.extent(-1) == left.extent(2);
  if (!merges_heads) return matmul(left, right);
  Shape shape = source.shape();
  std::ranges::copy(right.shape().range(1, 3), shape.end() - 2);
  return ops::merge_axes(matmul(source, reshape(right, shape)), 0, shape.size() - 2);
}

Tensor outer(Args a) { return xp::multiply(expand_dims(a.tensor("left"), 1), a.tensor("right")); }

Tensor bilinear(Args a) {
  const Tensors operands{a.tensor("input1"), a.tensor("weight"), a.tensor("input2")};
  return with_bias(xp::einsum("...i,oij,...j->...o", operands), a.optional("bias"));
}

Tensor trilinear(Args a) {
  const auto spread = [&](std::string_view name, std::string_view axes) {
    const Tensor x = a.tensor(name);
    const Integers added = a.integers(axes);
    return xp::expand_dims(x, distinct_axes(added, x.rank() + static_cast<int>(added.size())));
  };
  const Tensor all = spread("i1", "expand1") * spread("i2", "expand2") * spread("i3", "expand3");
  return sum(all, a.with_self(all).axes("sumdim"));
}

Tensor einsum(Args a) {
  std::string equation = a.text("equation");
  std::erase(equation, ' ');
  return xp::einsum(equation, a.sequence("tensors").items());
}

Tensor contract(Args a) {
  const Tensor other = a.tensor("other");
  return xp::tensordot(a.self(), other, a.axes("dims_self"), a.with_self(other).axes("dims_other"));
}

Tensor cross_along(Args a, int64_t axis) {
  const auto [x, y] = a.pair();
  require(x.extent(axis) == 3 && y.extent(axis) == 3, "it takes vectors of 3");
  const auto turned = [&](const Tensor& z, int64_t by) {
    return xp::roll(z, {by}, Axes{resolve_axis(axis, z.rank())});
  };
  return turned(x, -1) * turned(y, 1) - turned(x, 1) * turned(y, -1);
}

Tensor cross(Args a) {
  const Shape shape = a.self().shape();
  return cross_along(a, a.integer("dim", std::ranges::find(shape, 3) - shape.begin()));
}

Tensor cosine_similarity(Args a) {
  const auto pair = a.pair(true);
  const Tensors alike = xp::broadcast_arrays(pair);
  const Axes axis{resolve_axis(a.integer("dim", 1), with_an_axis(alike[0]).rank())};
  const auto unit = [&](const Tensor& x) {
    return x / maximum(vector_norm(with_an_axis(x), 2, axis, true), a.real("eps", 1e-8));
  };
  return sum(unit(alike[0]) * unit(alike[1]), axis);
}

Tensor pairwise_distance(Args a) {
  const auto [x, y] = a.pair(true);
  return vector_norm(x - y + a.real("eps", 1e-6), a.real("p", 2), {-1}, a.flag("keepdim"));
}

Tensor all_distances(Args a) {
  return vector_norm(expand_dims(a.tensor("x1"), -2) - expand_dims(a.tensor("x2"), -3),
                     a.real("p", 2), {-1}, false);
}

}  // namespace

Tensor linear(const Tensor& x, const Tensor& weight, const Tensor& bias) {
  return with_bias(matmul(x, weight.rank() == 1 ? weight : matrix_transpose(weight)), bias);
}

Rows product_rows() {
  constexpr std::string_view with_addend = "self, left, right, beta, alpha";
  return {
      {"linear", "input, weight, bias",
       [](Args a) { return linear(a.self(), a.tensor("weight"), a.optional("bias")); }},
      {"matmul mm mv dot vdot linalg_matmul", "left, right", product},
      {"bmm", "left, right", batched_product},
      {"addmm addmv baddbmm", with_addend, [](Args a) { return add_to(a, product(a)); }},
      {"addbmm", with_addend, [](Args a) { return add_to(a, sum(product(a), {0})); }},
      {"outer ger", "left, right", outer},
      {"addr", with_addend, [](Args a) { return add_to(a, outer(a)); }},
      {"bilinear", "input1, input2, weight, bias", bilinear},
      {"_trilinear", "i1, i2, i3, expand1, expand2, expand3, sumdim, unroll_dim", trilinear},
      {"einsum", "equation, tensors, path", einsum},
      {"tensordot", "self, other, dims_self, dims_other", contract},
      {"cross", "self, other, dim", cross},
      {"linalg_cross", "self, other, dim",
       [](Args a) { return cross_along(a, a.integer("dim", -1)); }},
      {"det linalg_det", "self", [](Args a) { return ops::determinant(a.self()); }},
      {"_linalg_det", "self", [](Args a) { return Tensors{ops::determinant(a.self())}; },
       Gives::triple},
      {"cosine_similarity", "self, other, dim, eps", cosine_similarity},
      {"pairwise_distance", "self, other, p, eps, keepdim", pairwise_distance},
      {"cdist _cdist_forward", "x1, x2, p, compute_mode", all_distances},
  };
}

}  // namespace tercel::pytorch
