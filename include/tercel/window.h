#pragma once

#include <cstdint>

#include "tercel/shape.h"

namespace tercel {

/// How a convolution or a pool slides along one spatial axis.
struct WindowAxis {
  int64_t size = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t pad_before = 0;
  int64_t pad_after = 0;

  /// The distance from the first tap to the last, both included.
  int64_t reach() const { return (size - 1) * dilation + 1; }

  bool operator==(const WindowAxis&) const = default;
};

inline constexpr int max_spatial_rank = 4;

using Window = PerAxis<WindowAxis, max_spatial_rank>;

}  // namespace tercel
