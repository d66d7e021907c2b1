#pragma once

#include "formats/tensorflow/graph.h"

namespace tercel::tensorflow {

/// Finds the loops and conditionals that TensorFlow 1 weaves into a graph, and makes each one
/// operation with pieces.
///
/// A LoopCond becomes the While of its frame, with the frame's Merges for parameters, and the Exits
/// read its outputs. Any other Merge becomes an If. The Enters and Switches that are left mark
/// where a value comes into a piece from the graph around it.
void structure_control_flow(Function& function);

}  // namespace tercel::tensorflow
