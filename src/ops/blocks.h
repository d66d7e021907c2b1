#pragma once

// Moving blocks of pixels into the channels or the batch, and back.

#include "tercel/functions.h"

namespace tercel::ops {

/// Which varies more slowly among the deep channels: the place in the block, or the channel.
enum class BlockOrder : uint8_t { blocks_first, channels_first };

/// On [batch, channels, spatial...], with blocks that are `size` long on each spatial axis.
Tensor depth_to_space(const Tensor& x, int64_t size, BlockOrder order = BlockOrder::blocks_first);
Tensor space_to_depth(const Tensor& x, int64_t size, BlockOrder order = BlockOrder::blocks_first);

/// On [batch, spatial..., rest...], with an entry of each list for each spatial axis. The one pads
/// with `value` first, and the other crops last.
Tensor space_to_batch(const Tensor& x, const Shape& block, const Shape& before, const Shape& after,
                      const Operand& value);
Tensor batch_to_space(const Tensor& x, const Shape& block, const Shape& before, const Shape& after);

}  // namespace tercel::ops
