#pragma once

// The loops that join elements by a `Merge`, for every type that the processor computes in. They
// are bound by memory or by their chains of dependencies, so one instruction set serves.

#include "backends/cpu/simd/routines.h"
#include "backends/cpu/split.h"

namespace tercel::cpu {

inline constexpr int64_t most_accumulated_columns = 512;

/// At least one row, of `columns` elements.
struct MergedRows {
  const void* input;
  int64_t rows;
  int64_t row_stride;
  int64_t columns;
  void* output;
};

/// `count` rows of `width` elements, on their way to the rows of `table` that `indices` name.
struct ScatteredRows {
  const void* updates;
  const int64_t* indices;
  int64_t count;
  int64_t width;
  void* table;
  int64_t extent;
  Range owned;  ///< The rows of the table that this call may write.
};

struct MergeLoops {
  /// Gives one row. Floats are then divided.
  void (*reduce)(const MergedRows& rows, double divisor);
  /// Gives the result so far after each row, laid out as the input is. It takes up to
  /// `most_accumulated_columns`.
  void (*accumulate)(const MergedRows& rows);
  /// Throws on an index that is out of range.
  void (*scatter)(const ScatteredRows& rows);
};

/// Throws for a type without arithmetic of its own, unless `merge` only replaces.
const MergeLoops* merge_loops(DType dtype, Merge merge);

/// Reduces rows of any such type: f32 by the vectorised routines, and the others by those loops.
class Reducer {
 public:
  Reducer(DType dtype, ReduceFunction function, const Routines& routines);

  void operator()(const MergedRows& rows, double divisor = 1) const;

 private:
  ReduceFunction function_;
  const Routines* routines_;
  const MergeLoops* loops_;
};

}  // namespace tercel::cpu
