#pragma once

// A rule looks at one node, whose operands are rewritten already, and gives an equivalent tensor or
// none. Rules never change a graph, so one that fuses a value that is also used elsewhere is merely
// wasteful, never wrong.

#include <unordered_set>

#include "passes/rewrite.h"

namespace tercel::rules {

struct Context {
  /// Whether anything but the node at hand uses a value.
  bool is_shared(const Tensor& x) const { return shared.contains(identity_of(x)); }
  /// Whether a value comes from a convolution or a pool, with its axes still in their order.
  bool is_image(const Tensor& x) const { return images.contains(identity_of(x)); }

  const RewriteOptions& options;
  std::unordered_set<Fingerprint> shared;
  std::unordered_set<Fingerprint> images;
};

// images.cpp
/// Whether no place of the window can hold padding alone.
bool always_touches_image(const Window& window);
void note_image(const Tensor& x, Context& context);
/// Whether `x` is an image, transposed to have its channels last.
bool turns_image(const Tensor& x, const Context& context);
Tensor merge_views(const Tensor& x, const Context& context);
Tensor sink_transpose(const Tensor& x, const Context& context);
Tensor pad_after_transpose(const Tensor& x, const Context& context);
Tensor drop_unit_axis(const Tensor& x, const Context& context);

// canonical.cpp
Tensor fold_small_constants(const Tensor& x, const Context& context);
Tensor drop_neutral_operand(const Tensor& x, const Context& context);
Tensor expand_small_power(const Tensor& x, const Context& context);
Tensor bounds_to_clip(const Tensor& x, const Context& context);

// activations.cpp
Tensor fuse_gated_activation(const Tensor& x, const Context& context);

// normalization.cpp
Tensor fuse_normalization(const Tensor& x, const Context& context);
Tensor plain_variance(const Tensor& x, const Context& context);
Tensor normalize_before_gain(const Tensor& x, const Context& context);
Tensor fuse_softmax(const Tensor& x, const Context& context);

// attention.cpp
Tensor fuse_attention(const Tensor& x, const Context& context);
Tensor share_repeated_heads(const Tensor& x, const Context& context);

// quantized.cpp
Tensor fuse_integer_layer(const Tensor& x, const Context& context);
Tensor quantize_layer(const Tensor& x, const Context& context);
Tensor scale_after_layer(const Tensor& x, const Context& context);
Tensor pool_before_dequantizing(const Tensor& x, const Context& context);
Tensor drop_requantizing(const Tensor& x, const Context& context);
Tensor convert_before_bias(const Tensor& x, const Context& context);

// blocks.cpp
Tensor fuse_block_weights(const Tensor& x, const Context& context);

// linear.cpp
Tensor fold_scale_and_bias(const Tensor& x, const Context& context);
Tensor reshape_before_matmul(const Tensor& x, const Context& context);
Tensor bias_before_reshape(const Tensor& x, const Context& context);
Tensor gate_weights_instead(const Tensor& x, const Context& context);
Tensor fold_padding_into_conv(const Tensor& x, const Context& context);

// backward.cpp
Tensor mask_before_unpooling(const Tensor& x, const Context& context);
Tensor sum_before_unpooling(const Tensor& x, const Context& context);
Tensor correlate_features(const Tensor& x, const Context& context);

}  // namespace tercel::rules
