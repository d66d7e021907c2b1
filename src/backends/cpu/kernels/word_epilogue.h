#pragma once

#include "backends/cpu/kernels/epilogue.h"

namespace tercel::cpu {

/// A `Quantize` or `Dequantize` node's one scale and zero point.
class PlacedCoding {
 public:
  PlacedCoding() = default;
  PlacedCoding(PlanBuilder& builder, Step& step, const Tensor& node);

  ByteCoding resolve(const Frame& frame) const;

 private:
  Place scale_;
  Place zero_;
  bool is_signed_ = false;
};

/// The epilogue of a kernel that leaves bare sums in a block, with the place of its results.
class PlacedWordEpilogue {
 public:
  PlacedWordEpilogue() = default;
  /// Without a `result`, the caller says where results go.
  PlacedWordEpilogue(PlanBuilder& builder, Step& step, const Group& group, const Axes& order,
                     const View& result, int64_t row_stride);

  /// For a block at the start of the results.
  WordFinish resolve(const Frame& frame, const float* sums, int64_t rows) const;

 private:
  PlacedEpilogue floats_;
  PlacedCoding rounding_;
  PlacedCoding residual_coding_;
  PlacedCoding result_coding_;
  Place results_;
  DType result_type_ = DType::f32;
  int64_t row_stride_ = 0;
  Place a_zero_;
  uint8_t a_flip_ = 0;
};

/// For `columns` features from `feature` on, whose first result lies at `offset`.
WordFinish part_of(const WordFinish& whole, int64_t feature, int64_t columns, int64_t offset);

}  // namespace tercel::cpu
