#pragma once

#include "tercel/functions.h"

namespace tercel::ops {

/// How a b c goes on to the right.
enum class Extension : uint8_t {
  edge,       ///< c c c
  reflect,    ///< b a b
  symmetric,  ///< c b a
  wrap,       ///< a b c
};

/// Pads `x` with its own elements. A negative amount crops, and does so first.
Tensor extend(const Tensor& x, const Shape& before, const Shape& after, Extension extension);

/// Which end gets the odd position when padding is shared out.
enum class OddPadding : uint8_t { before, after };

/// The part of `total` padding that goes before.
constexpr int64_t share_before(int64_t total, OddPadding odd) {
  return odd == OddPadding::before ? total - total / 2 : total / 2;
}

/// `window`, padded so that it has ceil(extent / stride) places on each spatial axis of `x`.
Window with_same_padding(Window window, const Tensor& x, OddPadding odd);

/// `window`, padded at the end so that it also takes a last place that hangs over the edge, unless
/// that place would start beyond `x`.
Window with_overhang(Window window, const Tensor& x);

}  // namespace tercel::ops
