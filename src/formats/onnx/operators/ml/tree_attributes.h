#pragma once

// The two ways in which attributes describe trees.

#include "ops/trees/trees.h"
#include "program/call.h"

namespace tercel::onnx {

/// TreeEnsemble's, whose nodes refer to each other by position.
ops::Trees read_indexed_trees(const Call& call);

/// The older operators', whose nodes have a tree's id and their own. The names of the attributes
/// for votes begin with `prefix`.
ops::Trees read_numbered_trees(const Call& call, const std::string& prefix);

/// A list of floats, or of doubles under that name and "_as_tensor". Empty if there is neither.
std::vector<double> numbers_of(const Call& call, const std::string& name);

}  // namespace tercel::onnx
