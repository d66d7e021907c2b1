#pragma once

#include "program/program.h"

namespace tercel {

/// The program of a graph that was made by hand, with one step for each of its operations.
Program program_from_graph(const NamedTensors& inputs, const NamedTensors& outputs);

}  // namespace tercel
