#pragma once

// What the kernels on images share. All of them keep channels innermost.

#include "backends/cpu/plan_builder.h"

namespace tercel::cpu {

/// The value, with each pixel's channels side by side: as it lies, or else copied.
View with_channels_last(PlanBuilder& builder, const Tensor& x);

/// A home for the group's result, whose pixels are evenly spaced.
View image_result(PlanBuilder& builder, const Group& group);

/// A convolution's input, channels-last and with its padding in place, which `window` then no
/// longer has.
View padded_input(PlanBuilder& builder, const Tensor& conv, Window& window);

/// A convolution's weights, seen as a [taps..., channels, outputs] matrix for each group.
View conv_matrices(const PlanBuilder& builder, const Tensor& conv);

/// A window over one or two axes, as one over two.
std::array<WindowAxis, 2> planar(const Window& window);

/// A batch of images with one or two spatial axes, as images with two.
class PlacedImages {
 public:
  PlacedImages() = default;
  PlacedImages(Place place, const Layout& layout);

  /// The offset of an image from the first.
  int64_t offset(int64_t index) const { return index * batch_stride_; }
  const Image<float>& geometry() const { return geometry_; }

  template <class Float>
  Image<Float> at(const Frame& frame, int64_t index, int64_t channel = 0) const {
    return {frame.at(place_) + offset(index) + channel, geometry_.height, geometry_.width,
            geometry_.row_stride, geometry_.pixel_stride};
  }

 private:
  Place place_;
  int64_t batch_stride_ = 0;
  Image<float> geometry_{};
};

}  // namespace tercel::cpu
