#pragma once

// The two operands of a product, in the forms that its kernels read.

#include <optional>

#include "backends/gpu/step.h"

namespace tercel::gpu {

/// The first operand, which is multiplied by weights.
struct Inputs {
  View values;
  View zero;  ///< If it has a buffer, the one element to subtract.

  /// Of the layer `x`.
  Inputs(PlanBuilder& builder, const Tensor& x);

  /// On a processor, makes the values of type `sum`, with nothing to subtract. A copy is in that
  /// order of axes.
  void widen(PlanBuilder& builder, DType sum, const Axes& order);

  /// Declares `a`, and defines "$a_type", "$a_padding" of that type, and "$input", which is the
  /// vector `element` in `sum`.
  void declare(Step& step, DType sum) const;
};

/// The second operand of the layer `x`, less its zero points, in a type as narrow as it came in.
View weights_of(PlanBuilder& builder, const Tensor& x);

/// The second operand, as matrices. They are made of words, each of which holds one weight, or
/// the codes of several that follow each other down a column.
struct Weights {
  /// [batch..., depth, columns] or, if packed, [batch..., panels, depth * width].
  View words;
  int batch_rank = 0;
  int64_t columns = 1;
  int width = 0;  ///< Of a panel, or 0 if they are not packed.
  /// Of a code, or 0. Then these two are packed likewise, with a row for each block.
  int bits = 0;
  int64_t block = 0;
  View scales;
  View zeros;
  std::optional<double> common_zero;  ///< Instead of `zeros`.

  bool is_packed() const { return width > 0; }
  int parts() const { return bits == 0 ? 1 : 32 / bits; }
  bool is_depth_contiguous() const;

  /// Declares `b`, `b_step` between the words of a column and PARTS in a word, and defines
  /// "$b_type", "$b_batch" and "$b_column" as the offsets of `batch` and `column`, and "$weight" as
  /// the vector of `sum` in `part` of `word`, which is the `w`-th of that column.
  void declare(Step& step, DType sum) const;
};

/// The columns in a panel, which do not depend on the other operand.
int panel_width(const Traits& traits, DType sum, int64_t columns);

/// `matrices` is [batch..., depth..., columns]. Constants are packed once, and others in each run.
/// What pads the last panel is never stored.
Weights packed(PlanBuilder& builder, const View& matrices, int batch_rank, int width);

}  // namespace tercel::gpu
