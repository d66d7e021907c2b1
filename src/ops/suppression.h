#pragma once

#include <cstdint>
#include <optional>

#include "tercel/array.h"

namespace tercel::ops {

struct Suppression {
  /// Whether a box is its centre and size, rather than two opposite corners.
  bool centered = false;
  int64_t most_per_class = 0;
  /// A box goes if its intersection over union with one that stays is more than this.
  float most_overlap = 0;
  /// Only boxes that score more take part.
  std::optional<float> least_score;
  /// Only this many of a class take part: those that score best.
  std::optional<int64_t> most_candidates;
  /// If not, a box whose corners are the wrong way round overlaps nothing.
  bool sorts_corners = true;
};

/// Greedy non-maximum suppression of f32 `boxes` [batch, count, 4] by their f32 `scores` [batch,
/// classes, count]. Gives an int64 row (batch, class, box) for each that stays: within a class by
/// falling score, and among equal scores in their order.
Array suppress_overlaps(const Array& boxes, const Array& scores, const Suppression& options,
                        int threads);

struct Survivors {
  Array positions;  ///< int64, in the order in which they were chosen.
  Array scores;     ///< As they were by then.
};

/// The same for `boxes` [count, 4] and `scores` [count]. If `sigma` is positive, each box that
/// stays scales the others' scores by exp(-overlap^2 / (2 sigma)), unless they overlap too much.
Survivors suppress_softly(const Array& boxes, const Array& scores, const Suppression& options,
                          float sigma);

}  // namespace tercel::ops
