#pragma once

#include "backends/gpu/source/tail.h"

namespace tercel::gpu {

/// A block that takes the first `count` lanes of the Vector `total` through the tail. They lie
/// along `axis` from `first` on, and `at` counts that axis with `column`.
std::string store_lanes_through_tail(Step& step, const Group& group, const View& result,
                                     const std::vector<Coordinate>& at, int axis, DType sum,
                                     int lanes);

}  // namespace tercel::gpu
