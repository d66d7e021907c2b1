#pragma once

#include <array>
#include <optional>

#include "backends/cpu/simd/routines.h"
#include "core/shapes.h"

namespace tercel::cpu {

/// How a convolution is cut into Winograd's tiles: squares of F(4x4, 3x3), or lines along one axis.
///
/// A line's outputs lie a dilation apart. Each row of the window is cut into parts of `part_taps`,
/// and a line adds up the products of all parts before its output is transformed.
struct WinogradForm {
  /// Whether the axes are swapped, so that lines run down the image.
  bool is_transposed = false;
  std::array<WindowAxis, 2> window;  ///< Down, then across.
  int64_t part_taps = 0;             ///< 0 for squares.

  bool is_square() const { return part_taps == 0; }
  int planes() const {
    return is_square() ? winograd_inputs * winograd_inputs : winograd_line_inputs;
  }
  int64_t tile_height() const { return is_square() ? winograd_outputs : 1; }
  int64_t tile_width() const {
    return is_square() ? winograd_outputs : winograd_line_inputs + 1 - part_taps;
  }
  int64_t parts_across() const { return ceil_div(window[1].size, part_taps); }
  int64_t parts() const { return is_square() ? 1 : window[0].size * parts_across(); }

  int64_t tiles_down(int64_t height) const { return ceil_div(height, tile_height()); }
  int64_t tiles_across(int64_t width) const {
    const int64_t spacing = window[1].dilation;
    const int64_t span = tile_width() * spacing;
    return width / span * spacing + std::min(width % span, spacing);
  }
  /// The first output of one of those.
  int64_t column_of(int64_t tile) const {
    const int64_t spacing = window[1].dilation;
    return tile / spacing * tile_width() * spacing + tile % spacing;
  }
};

/// The quickest form, if it beats a direct one that runs `direct_speedup` times as fast as on
/// floats.
std::optional<WinogradForm> winograd_form(const Tensor& conv, const Routines& routines,
                                          double direct_speedup);

/// Whether `Routines::winograd_products` can take the layer's weights.
bool serves_few_tiles(const Tensor& conv, const Routines& routines);

}  // namespace tercel::cpu
