// A correlation is a product with a row for each tap and input channel, whose depth is all the
// pixels of the batch. Nothing is unfolded.

#include "backends/cpu/kernels/images.h"
#include "backends/cpu/kernels/kernels.h"
#include "backends/cpu/kernels/strided_product.h"
#include "backends/cpu/kernels/winograd_correlate.h"

namespace tercel::cpu {

void lower_correlate(PlanBuilder& builder, const Group& group) {
  const Tensor& x = group.result();
  if (lower_winograd_correlate(builder, x)) return;
  auto [window, groups] = *as<kind::Correlate>(x);
  const View input = padded_input(builder, x, window);
  const View outputs = builder.dense(builder.view(input_of(x, 1)), channels_last(x.rank()));
  const Strides& strides = input.layout.strides;

  Layout rows;
  Layout pixels = input.layout.axes(0, 1);
  for (int i = 0; i < window.size(); ++i) {
    rows.shape.push_back(window[i].size);
    rows.strides.push_back(window[i].dilation * strides[i + 2]);
    pixels.shape.push_back(outputs.layout.shape[i + 2]);
    pixels.strides.push_back(window[i].stride * strides[i + 2]);
  }
  rows.shape.push_back(x.extent(1));
  rows.strides.push_back(strides[1]);

  emit_strided_product(builder, "correlate",
                       {.a = input,
                        .a_rows = rows,
                        .a_depth = pixels,
                        .b = outputs,
                        .b_step = x.extent(0),
                        .c = builder.result(x, with_innermost(channels_last(x.rank()), {0})),
                        .columns = x.extent(0) / groups,
                        .groups = groups,
                        .a_group_stride = x.extent(1) * strides[1]},
                       group);
}

}  // namespace tercel::cpu
