#include "backends/cpu/kernels/kernels.h"
#include "backends/cpu/kernels/narrowing.h"
#include "backends/cpu/kernels/product.h"
#include "backends/cpu/kernels/strided_product.h"

namespace tercel::cpu {
namespace {

/// Whether a product of two matrices has its depth outermost in both, as a sum over a batch does.
/// Their rows have to be short enough for a block of them to spread over the sets of L2.
bool sums_outer_products(const PlanBuilder& builder, const Tensor& x) {
  constexpr int64_t longest_row = 1024;
  if (!is<kind::MatMul>(x) || x.rank() != 2 || is_constant(input_of(x, 1))) return false;
  const Layout& a = builder.view(input_of(x, 0)).layout;
  const Layout& b = builder.view(input_of(x, 1)).layout;
  return !a.is_contiguous_along(1) && b.is_contiguous_along(1) &&
         std::max(std::abs(a.strides[1]), std::abs(b.strides[0])) <= longest_row;
}

void lower_outer_products(PlanBuilder& builder, const Group& group) {
  const View& a = builder.view(input_of(group.anchor(), 0));
  const View& b = builder.view(input_of(group.anchor(), 1));
  emit_strided_product(builder, "matmul",
                       {.a = a,
                        .a_rows = a.layout.axes(0, 1),
                        .a_depth = a.layout.axes(1, 2),
                        .b = b,
                        .b_step = b.layout.strides[0],
                        .c = builder.result(group.result(), {0, 1}),
                        .columns = b.layout.shape[1]},
                       group);
}

}  // namespace

void lower_matmul(PlanBuilder& builder, const Group& group) {
  const Tensor& x = group.anchor();
  if (lower_thin_matmul(builder, group)) return;
  if (sums_outer_products(builder, x)) {
    lower_outer_products(builder, group);
    return;
  }
  const int batch_rank = x.rank() - 2;
  const Axes order = axis_range(0, x.rank());
  View a = builder.view(input_of(x, 0));
  if (!a.layout.is_contiguous_along(a.layout.rank() - 1)) a = builder.row_major(a);
  const View b = narrowed_if_exact(builder, builder.view(input_of(x, 1)));
  const Shape b_batch = b.layout.shape.range(0, b.layout.rank() - 2);
  const Strides a_strides = broadcast_strides(a.layout.shape, a.layout.strides, x.rank());
  const Strides b_strides = broadcast_strides(b_batch, row_major_strides(b_batch), batch_rank);

  // The inner batch axes along which B stays the same are just more rows of A.
  int outer = batch_rank;
  while (outer > 0 && b_strides[outer - 1] == 0) --outer;
  const Layout rows{x.shape().range(outer, batch_rank + 1), a_strides.range(outer, batch_rank + 1)};

  emit_product(builder, "matmul",
               {.a = a,
                .a_rows = rows,
                .runs = {{0, a.layout.shape.back()}},
                .b = b,
                .b_batch_rank = b_batch.size(),
                .c = builder.result(group.result(), order),
                .c_rows = {{element_count(rows.shape)}, {x.extent(-1)}},
                .batch = x.shape().range(0, outer),
                .a_batch_strides = a_strides.range(0, outer),
                .b_batch_strides = b_strides.range(0, outer),
                .c_batch_stride = element_count(rows.shape) * x.extent(-1)},
               group, order);
}

}  // namespace tercel::cpu
