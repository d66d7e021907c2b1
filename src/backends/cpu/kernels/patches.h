#pragma once

// A depthwise convolution works on one band of rows and one panel of channels at a time. It first
// brings them into a padded patch that stays in cache, so its inner loop never meets a border.
// Where a 1x1 convolution comes just before, that fills the patch, and its result, the largest
// tensor of a mobile network, never goes to memory.

#include "backends/cpu/kernels/images.h"
#include "backends/cpu/kernels/packing.h"
#include "backends/cpu/split.h"

namespace tercel::cpu {

/// A depthwise convolution's weights, seen as a [taps..., channels] matrix.
View tap_matrix(const View& weights);

/// How a depthwise convolution is cut into tasks, and where its taps lie in a patch.
class Patches {
 public:
  struct Costs {
    int64_t pixel_words;  ///< What a panel of one pixel takes in a patch.
    int64_t cycles;       ///< Of the whole layer, and of its feeder.
    bool has_feeder;
  };

  /// Some rows of one image's output, and the patch that they are made from.
  struct Band {
    int64_t input_offset;  ///< Of the first pixel that the patch takes.
    int64_t output_offset;
    int64_t outputs;  ///< In pixels.
    const float* patch;
    Image<float> inside;  ///< The part of the patch that is not padding.

    int64_t inputs() const { return inside.height * inside.width; }
  };

  Patches() = default;
  Patches(PlanBuilder& builder, Step& step, const Tensor& conv, const Layout& input,
          const Layout& output, const Costs& costs);

  int workers() const { return workers_; }
  const Image<float>& input() const { return input_.geometry(); }
  const Image<float>& output() const { return output_.geometry(); }
  int64_t most_inputs() const { return input_rows_ * used_width_; }
  int64_t most_outputs() const { return std::ssize(windows_); }
  /// Where a band's inputs lie from its first, in an image with such strides.
  std::vector<int64_t> input_offsets(int64_t row_stride, int64_t pixel_stride) const;
  /// Likewise in the patch.
  std::vector<int64_t> patch_offsets() const { return input_offsets(row_words_, pixel_words_); }

  /// Has a row of A for each of the band's outputs, and a run for each tap.
  PanelProduct product_of(const Band& band) const { return {band.patch, windows_.data(), taps_}; }

  /// Calls `body(band, panel, worker)`, with each byte of the patch's border set to `padding`.
  template <class Body>
  void run(const Frame& frame, uint8_t padding, const Body& body) const {
    parallel_for(workers_, tasks_, [&](int64_t task, int worker) {
      const Band band = start_band(frame.at(patch_, worker), task / panel_blocks_, padding);
      const Range panels = part_of(panel_count_, panel_blocks_, task % panel_blocks_);
      for (int64_t panel = panels.first; panel < panels.last; ++panel) body(band, panel, worker);
    });
  }

 private:
  int64_t rows_for(int64_t output_rows) const {
    return (output_rows - 1) * down_.stride + down_.reach();
  }

  void cut_tasks(int threads, int64_t images, const Costs& costs);
  Band start_band(float* patch, int64_t index, uint8_t padding) const;

  PlacedImages input_;
  PlacedImages output_;
  WindowAxis down_;
  int64_t pixel_words_ = 0;
  int64_t row_words_ = 0;
  int64_t left_ = 0;        // the patch's column at which the input starts
  int64_t used_width_ = 0;  // of the input
  int64_t input_rows_ = 0;  // the most that a patch takes
  int64_t panel_count_ = 0;
  int64_t bands_ = 1;
  int64_t panel_blocks_ = 1;
  int64_t tasks_ = 1;
  int workers_ = 1;
  std::vector<int64_t> windows_;
  std::vector<Run> taps_;
  Scratch patch_;
};

}  // namespace tercel::cpu
