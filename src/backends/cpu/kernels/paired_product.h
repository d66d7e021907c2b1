#pragma once

#include <optional>

#include "backends/cpu/kernels/tiling.h"
#include "backends/cpu/simd/pairs.h"

namespace tercel::cpu {

/// Runs the tasks of a product of floats as simd/pairs.h describes, if their values suit that.
class PairedProduct {
 public:
  /// Its tasks, if the processor, the weights' type and the sizes suit pairs.
  static std::optional<Tiling> tiling(const PlanBuilder& builder, const Product& product,
                                      const Panels& panels);

  PairedProduct(PlanBuilder& builder, Step& step, const Product& product, const View& packed,
                const Panels& panels, const Tiling& tiling);

  /// `whole` has the task's rows, with all of B, C and the epilogue. If this returns false, it has
  /// written nothing to C.
  bool run(const Frame& frame, int worker, PanelProduct whole, Range panels) const;

 private:
  const PairRoutines* routines_;
  Panels panels_;
  int64_t weight_bytes_;
  std::vector<Run> runs_;
  Place balance_;
  Scratch lines_;
  Scratch blocks_;
  Scratch units_;
  Scratch terms_;
  Scratch scaled_b_;
  Scratch sums_;
};

}  // namespace tercel::cpu
