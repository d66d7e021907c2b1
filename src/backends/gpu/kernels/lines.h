#pragma once

// Kernels that work through lines of a tensor, with one or several work-items to each line.

#include <string>

#include "backends/gpu/step.h"

namespace tercel::gpu {

struct Lines {
  Axes across;  ///< The axes that tell lines apart, and
  Axes along;   ///< those within a line. Both are in the order of memory.
  int64_t count = 1;
  int64_t length = 1;
  int lanes = 1;  ///< The work-items that share a line.

  Lines(const Layout& layout, const Axes& axes, const Traits& traits);

  /// Declares `source`, and defines "$element" as the `position`-th of its line `line`, in `dtype`.
  void define_element(Step& step, const View& source, DType dtype, std::string_view line,
                      std::string_view position) const;

  /// Statements that leave in the variable `total`, in each lane, the merge of all lanes' totals.
  /// Every work-item must reach them.
  std::string gather(Merge merge, DType dtype, std::string_view total) const;

  /// In the body, `line` and `lane` say where the work-item is, and "$each" begins a loop of `k`
  /// over its share of the line. `length` is 0 past the last line. `dtype` is that of the totals.
  void launch(Step& step, std::string_view name, int64_t flops, DType dtype,
              std::string_view body) const;
};

}  // namespace tercel::gpu
