#pragma once

// Selections whose size depends on the elements, so they work on arrays.

#include "tercel/array.h"

namespace tercel::ops {

/// The row-major offsets of the elements that are neither zero nor the empty string, as int64.
Array nonzero_offsets(const Array& x);

/// Their coordinates, as int64 [axes, count].
Array nonzero_coordinates(const Array& x);

/// Three int64 lists.
struct Distinct {
  Array firsts;   ///< For each distinct row, where it first occurs.
  Array inverse;  ///< For each row, which of the distinct ones it equals.
  Array counts;   ///< For each distinct row, how often it occurs.
};

/// The distinct rows of a matrix: in lexicographic order if `sorted`, and otherwise as they occur.
/// All NaNs are equal, and come after the numbers.
Distinct distinct_rows(const Array& rows, bool sorted);

}  // namespace tercel::ops
