#include "arrays/axes.h"
#include "arrays/types.h"
#include "ops/einsum.h"

namespace tercel::xp {
namespace {

Tensor as_matrix(const Tensor& x, const Axes& rows, const Axes& columns) {
  return reshape(
      permute_dims(x, joined(rows, columns)),
      {element_count(permuted(x.shape(), rows)), element_count(permuted(x.shape(), columns))});
}

}  // namespace

Tensor matmul(const Tensor& a, const Tensor& b) {
  const auto [left, right] = promoted(a, b);
  return tercel::matmul(left, right);
}

Tensor tensordot(const Tensor& a, const Tensor& b, const Axes& axes_of_a, const Axes& axes_of_b) {
  const Axes inner_a = resolve_axes(axes_of_a, a.rank());
  const Axes inner_b = resolve_axes(axes_of_b, b.rank());
  require(permuted(a.shape(), inner_a) == permuted(b.shape(), inner_b),
          "cannot contract the axes {} of {} with the axes {} of {}", axes_of_a, a.shape(),
          axes_of_b, b.shape());
  const Axes outer_a = other_axes(inner_a, a.rank());
  const Axes outer_b = other_axes(inner_b, b.rank());
  return reshape(xp::matmul(as_matrix(a, outer_a, inner_a), as_matrix(b, inner_b, outer_b)),
                 joined(permuted(a.shape(), outer_a), permuted(b.shape(), outer_b)));
}

Tensor tensordot(const Tensor& a, const Tensor& b, int64_t count) {
  require(count >= 0 && count <= std::min(a.rank(), b.rank()),
          "cannot contract {} axes of {} and {}", count, a.shape(), b.shape());
  const auto inner = static_cast<int>(count);
  return tensordot(a, b, axis_range(a.rank() - inner, a.rank()), axis_range(0, inner));
}

Tensor vecdot(const Tensor& a, const Tensor& b, int64_t axis) {
  const int rank = std::max(a.rank(), b.rank());
  const int from_end = resolve_axis(axis, rank) - rank;
  require(a.extent(from_end) == b.extent(from_end), "the vectors along axis {} of {} and {} differ",
          axis, a.shape(), b.shape());
  return tercel::sum(multiply(a, b), {from_end});
}

Tensor einsum(std::string_view equation, std::span<const Tensor> operands) {
  return ops::einsum(equation, promoted(operands));
}

}  // namespace tercel::xp
