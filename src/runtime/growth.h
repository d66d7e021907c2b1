#pragma once

// A state that grows lies at the start of a buffer with room to spare along one axis, so that a run
// has only to write what is new.

#include <span>

#include "graph/graph.h"

namespace tercel {

/// The view of a buffer that holds a state of this shape.
Tensor filled_part(const Tensor& buffer, const Shape& shape);

/// A state, as a trace met it.
struct TracedState {
  Tensor buffer;  ///< An input of the graph, or no tensor for an optional one that is left out.
  Tensor past;    ///< Its `filled_part`.
  size_t output;
};

/// Rewrites each state output that is `concat(past, ...)` as a whole buffer: an `Update` of the old
/// one if that has the room, and else a larger one. The graph's other nodes read its filled part.
Graph grow_in_place(Graph graph, std::span<const TracedState> states);

/// Whether the state's output only fills room in its buffer, so that the two can be one array.
bool appends_in_place(const Graph& graph, const TracedState& state);

}  // namespace tercel
