#pragma once

// The blocked, threaded product that matmul and convolution both come down to.

#include "backends/cpu/kernels/packing.h"
#include "backends/cpu/plan_builder.h"
#include "backends/cpu/split.h"

namespace tercel::cpu {

/// Writes the offsets of the `rows` of a layout, in row-major order.
void fill_offsets(const Layout& layout, Range rows, int64_t* offsets);

/// For each position in a batch, C = A B.
struct Product {
  View a;
  /// Where the rows of A start. Any number of axes may lead there.
  Layout a_rows;
  /// The stretches that make up one row.
  std::vector<Run> runs;
  View packed_b;
  int64_t columns;
  View c;
  int64_t c_row_stride;

  Shape batch;
  Strides a_batch_strides;
  Strides b_batch_strides;  ///< In whole matrices.
  int64_t c_batch_stride = 0;
  int64_t feature_batch_stride = 0;  ///< For the epilogue's scale and bias.
};

/// `order` is that of the group's result.
void emit_product(PlanBuilder& builder, std::string_view name, const Product& product,
                  const Group& group, const Axes& order);

}  // namespace tercel::cpu
