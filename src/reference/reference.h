#pragma once

// The plainest right evaluation of every kind and type. Every backend is tested against it.

#include <span>
#include <vector>

#include "graph/graph.h"

namespace tercel::reference {

/// Computes the one node `x` from its operands' values, into `result`, which has its type and
/// shape. `x` is not an `Input`.
void compute(const Tensor& x, std::span<const Array> operands, const Array& result);

/// The outputs of `graph`, given one array for each of its inputs. They may share memory with the
/// inputs and the constants.
std::vector<Array> evaluate(const Graph& graph, std::span<const Array> inputs);

/// The value of a tensor whose inputs, if it has any, all hold their elements.
Array evaluate(const Tensor& x);

}  // namespace tercel::reference
