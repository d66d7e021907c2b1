#include "backends/cpu/kernels/kernels.h"
#include "backends/cpu/kernels/narrowing.h"
#include "backends/cpu/kernels/product.h"

namespace tercel::cpu {

void lower_matmul(PlanBuilder& builder, const Group& group) {
  const Tensor& x = group.anchor();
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
