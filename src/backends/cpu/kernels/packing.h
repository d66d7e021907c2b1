#pragma once

// The right-hand side of a product is stored in panels: `Routines::panel_width` columns at a time,
// all their rows in sequence. The last panel is narrower, and padded with zeros to whole vectors.
// The form depends on the weights alone, so plans for all shapes share it.

#include "backends/cpu/kernels/strided_copy.h"
#include "backends/cpu/plan_builder.h"

namespace tercel::cpu {

/// The sizes of one packed matrix.
struct Panels {
  Panels() = default;
  Panels(int64_t depth, int64_t columns, const Routines& routines)
      : depth(depth),
        columns(columns),
        padded_columns(round_up(columns, routines.lanes)),
        full_width(routines.panel_width),
        count(ceil_div(columns, full_width)) {}

  int64_t size() const { return depth * padded_columns; }
  int64_t first_column(int64_t panel) const { return panel * full_width; }
  int64_t columns_in(int64_t panel) const {
    return std::min(full_width, columns - first_column(panel));
  }
  int64_t width(int64_t panel) const {
    return std::min(full_width, padded_columns - first_column(panel));
  }
  int64_t offset(int64_t panel, int64_t row = 0) const {
    return first_column(panel) * depth + row * width(panel);
  }

  int64_t depth = 0;
  int64_t columns = 0;
  int64_t padded_columns = 0;
  int64_t full_width = 0;
  int64_t count = 0;
};

/// Packs matrices that are laid out as [depth..., columns].
class Packer {
 public:
  /// `source` may be only some of the rows of the packed matrix, which has `depth` of them.
  Packer(const Layout& source, int64_t depth, const Routines& routines);

  /// `packed` is the whole matrix, of which the source's rows start at `first_row`.
  void run(const float* source, float* packed, int threads = 1, int64_t first_row = 0) const;

 private:
  Panels panels_;
  int64_t rows_;
  int64_t full_panels_;
  int64_t column_stride_;
  StridedCopy full_;
  StridedCopy last_;
};

/// Packs `matrices`, laid out as [batch..., depth..., columns], one after another: once if they are
/// constant, and otherwise by a kernel.
View pack(PlanBuilder& builder, const View& matrices, int batch_rank);

}  // namespace tercel::cpu
