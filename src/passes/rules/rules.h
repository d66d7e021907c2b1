#pragma once

// A rule looks at one node, whose operands are rewritten already, and gives an equivalent tensor or
// none. Rules never change a graph, so one that fuses a value that is also used elsewhere is merely
// wasteful, never wrong.

#include <functional>

#include "graph/node.h"

namespace tercel::rules {

/// Whether anything but the node at hand uses a value.
using IsShared = std::function<bool(const Tensor&)>;

// canonical.cpp
Tensor fold_small_constants(const Tensor& x, const IsShared& is_shared);
Tensor drop_neutral_operand(const Tensor& x, const IsShared& is_shared);
Tensor expand_small_power(const Tensor& x, const IsShared& is_shared);
Tensor bounds_to_clip(const Tensor& x, const IsShared& is_shared);

// activations.cpp
Tensor fuse_gated_activation(const Tensor& x, const IsShared& is_shared);

// normalization.cpp
Tensor fuse_normalization(const Tensor& x, const IsShared& is_shared);
Tensor fuse_softmax(const Tensor& x, const IsShared& is_shared);

// attention.cpp
Tensor fuse_attention(const Tensor& x, const IsShared& is_shared);

// linear.cpp
Tensor fold_scale_and_bias(const Tensor& x, const IsShared& is_shared);
Tensor fold_padding_into_conv(const Tensor& x, const IsShared& is_shared);

}  // namespace tercel::rules
