#pragma once

// The elementwise nodes at the end of a group, as statements in the kernel of its anchor.

#include <string>
#include <vector>

#include "backends/gpu/step.h"

namespace tercel::gpu {

/// Part of an element's position: the expression `index` counts through these axes of the result,
/// with the last of them fastest.
struct Coordinate {
  Axes axes;
  std::string index;
};

/// How a tail is written: on single elements, unless this is derived from.
struct TailStyle {
  virtual ~TailStyle() = default;
  virtual std::string type(DType dtype) const;
  virtual std::string compute(const Tensor& x, std::span<const std::string> operands) const;
  /// The views have the shape of the result.
  virtual std::string load(Step& step, const View& view, std::string_view offset) const;
  virtual std::string store(Step& step, const View& view, std::string_view offset,
                            std::string_view value) const;
};

/// A block that takes `value`, an element of the anchor in its own type, through the group's other
/// nodes, and stores it in `result`. Each axis that is longer than 1 is in one of the coordinates.
/// With no value, all the nodes are elementwise.
std::string store_through_tail(Step& step, const Group& group, const View& result,
                               const std::vector<Coordinate>& at, std::string_view value,
                               const TailStyle& style = {});

/// What `nodes` read from outside, each once.
std::vector<Tensor> operands_of(std::span<const Tensor> nodes);

/// Whether the operands of these elementwise nodes leave room in one kernel's parameters.
bool fits_one_kernel(std::span<const Tensor> nodes, int64_t reserved_bytes = 0);

/// Adds each elementwise chain to a group that only it reads, if `takes_tail` accepts the anchor.
/// The group's `epilogue` still describes just the nodes that it had.
void attach_tails(const Graph& graph, Schedule& schedule, bool (*takes_tail)(const Tensor&));

}  // namespace tercel::gpu
