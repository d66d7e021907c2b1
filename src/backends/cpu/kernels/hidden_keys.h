#pragma once

// A causal mask hides half of the keys, and padding hides more. Attention can leave out those at
// the end, where that changes nothing: their weights are exactly 0, and their values are finite.

#include <optional>
#include <span>

#include "backends/cpu/simd/routines.h"

namespace tercel::cpu {

/// For one head.
class HiddenKeys {
 public:
  /// Rows of floats, `stride` apart.
  struct Rows {
    const float* first;
    int64_t count;
    int64_t stride;
    int64_t length;
  };

  /// `keys_and_values` holds them in any order. `scratch` has room for a row of a mask or a query.
  HiddenKeys(const Routines& routines, float scale, std::span<const float> keys_and_values,
             float* scratch)
      : routines_(routines), scale_(scale), keys_and_values_(keys_and_values), scratch_(scratch) {}

  /// How many of the keys, from the first, these queries need.
  int64_t needed(const Rows& queries, const Rows& mask);

 private:
  /// Gives the largest or the smallest of each column, in the scratch.
  std::span<const float> extremes(ReduceFunction function, const Rows& rows) const;
  /// NaN if any element is.
  double largest_magnitude(std::span<const float> values) const;

  const Routines& routines_;
  float scale_;
  std::span<const float> keys_and_values_;
  float* scratch_;
  std::optional<double> largest_;
};

}  // namespace tercel::cpu
