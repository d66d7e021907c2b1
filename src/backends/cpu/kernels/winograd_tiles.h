#pragma once

#include <vector>

#include "backends/cpu/kernels/images.h"
#include "backends/cpu/kernels/winograd_form.h"
#include "backends/cpu/split.h"

namespace tercel::cpu {

/// Transformed values: for each of a form's points, a plane of them.
struct Planes {
  float* first;
  int64_t stride;

  float* operator[](int64_t plane) const { return first + plane * stride; }
};

/// Takes a convolution's tiles and weights to their planes, and the planes of sums to its result.
class WinogradTiles {
 public:
  /// A tile, by its first output.
  struct Corner {
    int64_t image;
    int64_t y;
    int64_t x;
  };

  /// Some channels of one panel of weights, for one part of the window.
  struct Weights {
    const float* panel;
    int64_t width;
    int64_t part;
    Range channels;
  };

  WinogradTiles() = default;
  WinogradTiles(PlanBuilder& builder, Step& step, const Group& group, const WinogradForm& form);

  int64_t count() const { return count_; }
  Corner corner(int64_t tile) const;

  /// The floats that a tile takes in each plane: whole vectors of channels, for each part.
  int64_t part_floats() const { return round_up(channels_, routines_->lanes); }
  void transform_input(const Frame& frame, const Corner& corner, Planes planes) const;

  /// How many planes `transform_weights` makes, and those from `first_plane` on.
  int planes_at_once() const { return form_.is_square() ? winograd_inputs : winograd_line_inputs; }
  void transform_weights(const Weights& weights, int first_plane, Planes planes) const;

  /// Stores a tile's `features`, whose plain weights are `panel`. `finish` is for the whole result.
  void store(const Frame& frame, const Corner& corner, Planes sums, Range features,
             const float* panel, const Finish& finish) const;

 private:
  /// The number, in the weights, of a tap of the form's window.
  int64_t tap_at(int64_t row, int64_t column) const {
    return form_.is_transposed ? column * form_.window[0].size + row
                               : row * form_.window[1].size + column;
  }
  void convolve_pixel(const Image<const float>& input, int64_t y, int64_t x, const float* panel,
                      PanelProduct product) const;

  const Routines* routines_ = nullptr;
  WinogradForm form_;
  LineTransforms lines_{};
  PlacedImages input_;
  PlacedImages output_;
  int64_t channels_ = 0;
  int64_t across_ = 0;
  int64_t per_image_ = 0;
  int64_t count_ = 0;
  std::vector<float> zero_pixel_;
};

}  // namespace tercel::cpu
