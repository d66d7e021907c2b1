#pragma once

#include <optional>

#include "tercel/functions.h"

namespace tercel::ops {

enum class Interpolation : uint8_t { nearest, linear, cubic };

/// Where in the input the output position `i` lies.
enum class Alignment : uint8_t {
  half_pixel,            ///< (i + 0.5) / scale - 0.5
  half_pixel_symmetric,  ///< the same, centred where the extent was rounded
  half_pixel_or_first,   ///< the same, but 0 if it is the only output
  pixel_centers,         ///< (i + 0.5) / scale
  asymmetric,            ///< i / scale
  corners,               ///< evenly from the first position to the last
  crop,                  ///< evenly from `crop_start` to `crop_end`
};

/// Which neighbour is the nearest.
enum class Rounding : uint8_t { half_down, half_up, down, up, up_if_shrinking };

struct ResizeOptions {
  Interpolation interpolation = Interpolation::nearest;
  Alignment alignment = Alignment::half_pixel;
  Rounding rounding = Rounding::half_down;
  /// The slope of the cubic filter at distance 1.
  double cubic_slope = -0.75;
  /// Whether the filter widens when an axis shrinks.
  bool antialias = false;
  /// Whether taps outside the input are dropped, rather than reading its edge.
  bool exclude_outside = false;
  /// What a crop gives outside the input.
  double outside_value = 0;
  /// If not 0, the filter is read from a table with so many entries for each pixel.
  double table_steps = 0;
};

struct ResizedAxis {
  int axis = 0;
  int64_t extent = 0;
  /// By default, exactly the ratio of the new extent to the old.
  std::optional<double> scale;
  /// As fractions of the axis.
  double crop_start = 0;
  double crop_end = 1;
};

Tensor resize(const Tensor& x, std::span<const ResizedAxis> axes, const ResizeOptions& options);

}  // namespace tercel::ops
