#pragma once

// The parts of a support vector machine that are no matrix products. All take float32.

#include "tercel/functions.h"

namespace tercel::ops {

/// From each of [rows, features] to each column of [features, count]. The differences are taken
/// first, since a matrix product would cancel on features that are far from zero.
Tensor squared_distances(const Tensor& x, const Tensor& columns);

// These take a column for each pair of classes, in the order (0, 1), (0, 2), ..., (1, 2), ...

/// How many pairs each class wins. A positive margin is a win for the first of a pair.
Tensor pairwise_wins(const Tensor& margins, int64_t classes);

/// The probabilities of the classes, from that of the first in each pair.
Tensor coupled_probabilities(const Tensor& pairwise, int64_t classes);

}  // namespace tercel::ops
