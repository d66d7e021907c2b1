#pragma once

#include <cstddef>
#include <span>

namespace tercel {

/// The nearest rank: the least of some sorted values that this share of them does not exceed.
inline double percentile(std::span<const double> sorted, size_t percent) {
  return sorted[(percent * sorted.size() - 1) / 100];
}

}  // namespace tercel
