#pragma once

#include "backends/cpu/plan_builder.h"

namespace tercel::cpu {

/// C = A B, with both read in place. It suits a small C that is a sum over a whole batch, where
/// turning A round and packing B would take a good part of the time.
struct StridedProduct {
  View a;
  Layout a_rows;   ///< Where the rows of A start, from its first element. Its offset is ignored.
  Layout a_depth;  ///< Likewise for the elements of a row.
  View b;          ///< Its columns lie side by side.
  int64_t b_step;  ///< From one row of B to the next.
  View c;          ///< Dense.
  int64_t columns;
  /// Each group has as many columns of B and C, and an A that starts `a_group_stride` further on.
  int64_t groups = 1;
  int64_t a_group_stride = 0;
};

/// Only a product of matrices may have an epilogue.
void emit_strided_product(PlanBuilder& builder, std::string_view name,
                          const StridedProduct& product, const Group& group);

/// `Routines::multiply_strided`, over any number of columns.
void multiply_in_panels(const Routines& routines, PanelProduct product, int64_t columns);

}  // namespace tercel::cpu
