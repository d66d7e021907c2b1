#pragma once

// Where a window's taps fall. A `Spot` is an offset in memory with a position on each spatial axis.
// The element under a tap is at the sum of two: the window's `place` and the `tap`.

#include "backends/gpu/step.h"
#include "tercel/window.h"

namespace tercel::gpu {

/// For `images` of [batch, spatial...], and a window that has that many `places` on each spatial
/// axis, defines
///
///   $place       the spot of the `row`-th place, counted through the batch
///   $tap         that of the `tap_index`-th tap
///   $each_tap    begins loops over the taps, in which `$counted_tap` is the spot
///   $is_inside   whether `tap` of `place` is clear of the padding
///   $offset      and where it is then
///
/// Axis N has the parameters extentN, placesN, sizeN, strideN, dilationN and beforeN.
void define_spots(Step& step, const Layout& images, const Window& window, const Shape& places);

/// The same but for `$each_tap`, where there is no window: just these rows, with one tap.
void define_spots(Step& step, const Layout& rows);

/// The axes of images that tell places apart: all but the channels.
Axes place_axes(int rank);

}  // namespace tercel::gpu
