#pragma once

#include <string>
#include <tuple>

#include "ops/resize.h"

namespace tercel::ops {

/// What lies outside an image.
enum class Outside : uint8_t { zeros, edge, reflection };

struct Sampling {
  Interpolation interpolation = Interpolation::linear;
  Outside outside = Outside::zeros;
  /// Whether an image ends at the centres of its outer pixels, rather than at their far edges.
  bool align_corners = false;

  auto fields() const { return std::tie(interpolation, outside, align_corners); }
};

/// The f32 or f64 `pixels` [batch, spatial..., channels] at some `places`: for each spatial axis, a
/// tensor [batch, ...] of coordinates in pixels. Gives [batch, ..., channels]. `name` is what
/// reports and errors call it.
Tensor interpolate(std::string name, const Tensor& pixels, std::span<const Tensor> places,
                   const Sampling& sampling);

}  // namespace tercel::ops
