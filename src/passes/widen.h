#pragma once

#include "graph/graph.h"

namespace tercel {

/// Computes in f32 what a graph computes in f16 or bf16, for devices that have no arithmetic in
/// those types. Values are rounded only where that can be told: at the outputs, at explicit casts,
/// and before a comparison or a step function. Weights stay narrow up to where they are used.
Graph widen_narrow_floats(const Graph& graph);

}  // namespace tercel
