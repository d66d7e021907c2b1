// A 3x3 correlation by Winograd's method. Each 3x3 patch of the second image is a filter on the
// first, and the results are summed over all the patches while they are still transformed.
//
// The transforms are those of F(4x4, 3x3). Only the fourth output needs the sixth point, so 25
// planes do the work of 81 multiplications.

#include "backends/cpu/kernels/winograd_correlate.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "backends/cpu/kernels/images.h"
#include "backends/cpu/kernels/strided_product.h"
#include "backends/cpu/split.h"
#include "core/denormals.h"
#include "core/memory.h"
#include "graph/labels.h"

namespace tercel::cpu {
namespace {

constexpr int64_t side = 3;
constexpr int64_t taps = side * side;
constexpr int used_points = 5;
constexpr int64_t plane_count = int64_t{winograd_inputs} * winograd_inputs;

// The used planes of a task's sums take 400 KB, and those of a block of patches as much, so that
// they share an L2 of 1 MB.
constexpr int64_t block_channels = 64;
constexpr int64_t block_patches = 32;
// An odd number of cache lines, so that the planes fall into different sets of the cache.
constexpr int64_t patch_plane = block_patches * block_channels + 16;
constexpr int64_t sum_plane = block_channels * block_channels + 16;

int64_t patch_count(const Tensor& y) {
  return y.extent(0) * ceil_div(y.extent(2), side) * ceil_div(y.extent(3), side);
}

/// A task has some of the patches, for a block of input channels and a block of output channels.
class WinogradCorrelate {
 public:
  WinogradCorrelate(PlanBuilder& builder, Step& step, const Tensor& x)
      : routines_(&builder.routines()),
        window_(planar(as<kind::Correlate>(x)->window)),
        images_(input_of(x).extent(0)),
        patches_(patch_count(input_of(x, 1))),
        channels_(x.extent(1)),
        outputs_(x.extent(0)),
        blocks_(ceil_div(channels_, block_channels) * ceil_div(outputs_, block_channels)),
        channel_rows_(evenly_spaced(block_channels, 1)),
        sum_rows_(evenly_spaced(block_channels, block_channels)),
        result_rows_(evenly_spaced(block_channels, outputs_)) {
    const auto read = [&](const Tensor& image) {
      const View view = with_channels_last(builder, image);
      return PlacedImages(step.read(view), view.layout);
    };
    first_ = read(input_of(x, 0));
    second_ = read(input_of(x, 1));
    result_ = step.write(builder.result(x, {2, 3, 1, 0}));
    const int64_t threads = builder.threads();
    const int64_t wanted = blocks_ >= 4 * threads ? 1 : threads / std::gcd(threads, blocks_);
    parts_ = std::min(wanted, patches_ / block_patches);
    workers_ = static_cast<int>(std::min(threads, parts_ * blocks_));
    partial_ =
        parts_ == 1
            ? result_
            : step.write(builder.temporary(DType::f32, Layout::row_major({parts_, x.size()})));
    planes_ = step.scratch(plane_count * (2 * patch_plane + sum_plane), workers_);
  }

  void operator()(const Frame& frame) const {
    const int64_t size = taps * channels_ * outputs_;
    parallel_for(workers_, parts_ * blocks_, [&](int64_t index, int worker) {
      const DenormalsAsZero mode;
      const int64_t across = ceil_div(outputs_, block_channels);
      const auto block_of = [](int64_t block, int64_t count) {
        return Range{block * block_channels, std::min((block + 1) * block_channels, count)};
      };
      Task task{part_of(patches_, parts_, index / blocks_),
                block_of(index % blocks_ / across, channels_), block_of(index % across, outputs_)};
      task.results = frame.at(partial_) + index / blocks_ * size + task.channels.first * outputs_ +
                     task.outputs.first;
      // The transforms would spread an infinity or a NaN to taps that it does not reach.
      if (!run_transformed(frame, task, frame.at(planes_, worker))) run_directly(frame, task);
    });
    if (parts_ == 1) return;
    Split(workers_, taps * channels_, parts_ * outputs_ / 2).run([&](Range rows, int) {
      const int64_t first = rows.first * outputs_;
      routines_->reduce_columns(ReduceFunction::sum,
                                {frame.at(partial_) + first, parts_, size, rows.size() * outputs_,
                                 frame.at(result_) + first, 1});
    });
  }

 private:
  struct Task {
    Range patches;
    Range channels;
    Range outputs;
    float* results;
  };

  /// The corner of what a patch meets in the first image, and its own in the second.
  std::array<TileSite<const float>, 2> sites_of(const Frame& frame, const Task& task,
                                                int64_t patch) const {
    const int64_t across = ceil_div(second_.geometry().width, side);
    const int64_t image = patch / (patches_ / images_);
    const int64_t y = patch % (patches_ / images_) / across * side;
    const int64_t x = patch % across * side;
    return {
        {{first_.at<const float>(frame, image, task.channels.first), y - window_[0].pad_before,
          x - window_[1].pad_before, task.channels.size()},
         {second_.at<const float>(frame, image, task.outputs.first), y, x, task.outputs.size()}}};
  }

  void transform_patch(const TileSite<const float>& site, float* planes) const {
    alignas(cache_line_bytes) std::array<float, taps * block_channels> pixels;
    for (int64_t tap = 0; tap < taps; ++tap) {
      const int64_t y = site.y + tap / side;
      const int64_t x = site.x + tap % side;
      float* pixel = &pixels[tap * block_channels];
      const int64_t count = site.image.contains(y, x) ? site.channels : 0;
      if (count > 0) std::copy_n(site.image.at(y, x), count, pixel);
      std::fill(pixel + count, pixel + block_channels, 0.0F);
    }
    for (int row = 0; row < used_points; ++row) {
      routines_->winograd_weights(pixels.data(), block_channels, site.channels, row,
                                  planes + row * winograd_inputs * patch_plane, patch_plane);
    }
  }

  /// `product`, over all the task's output channels.
  void multiply(PanelProduct product, const Task& task) const {
    product.a_rows = channel_rows_.data();
    product.c.rows = task.channels.size();
    multiply_in_panels(*routines_, product, task.outputs.size());
  }

  bool run_transformed(const Frame& frame, const Task& task, float* inputs) const {
    float* filters = inputs + plane_count * patch_plane;
    float* sums = filters + plane_count * patch_plane;
    for (int64_t plane = 0; plane < plane_count; ++plane) {
      std::fill_n(sums + plane * sum_plane, task.channels.size() * block_channels, 0.0F);
    }
    for (int64_t first = task.patches.first; first < task.patches.last; first += block_patches) {
      const Run run{0, std::min(block_patches, task.patches.last - first)};
      for (int64_t i = 0; i < run.length; ++i) {
        const auto [tile, patch] = sites_of(frame, task, first + i);
        routines_->winograd_input(tile, inputs + i * block_channels, patch_plane);
        transform_patch(patch, filters + i * block_channels);
      }
      for (int64_t used = 0; used < int64_t{used_points} * used_points; ++used) {
        const int64_t plane = used / used_points * winograd_inputs + used % used_points;
        multiply({.a = inputs + plane * patch_plane,
                  .runs = {&run, 1},
                  .b = filters + plane * patch_plane,
                  .c = {sums + plane * sum_plane, sum_rows_.data()},
                  .accumulates = true,
                  .a_step = block_channels,
                  .b_step = block_channels},
                 task);
      }
    }
    const int64_t tap_stride = channels_ * outputs_;
    for (int64_t channel = 0; channel < task.channels.size(); ++channel) {
      const Image<float> filter{task.results + channel * outputs_, side, side, side * tap_stride,
                                tap_stride};
      if (!routines_->winograd_output(sums + channel * block_channels, sum_plane,
                                      {filter, 0, 0, task.outputs.size()}, {})) {
        return false;
      }
    }
    return true;
  }

  void run_directly(const Frame& frame, const Task& task) const {
    static constexpr std::array<float, block_channels> padding{};
    const Run one{0, 1};
    for (int64_t index = task.patches.first; index < task.patches.last; ++index) {
      const auto [tile, patch] = sites_of(frame, task, index);
      for (int64_t i = 0; i < taps * taps; ++i) {
        const int64_t down = i / taps / side;
        const int64_t across = i / taps % side;
        if (!patch.image.contains(patch.y + down, patch.x + across)) continue;
        const int64_t y = tile.y + down + i % taps / side;
        const int64_t x = tile.x + across + i % side;
        multiply({.a = tile.image.contains(y, x) ? tile.image.at(y, x) : padding.data(),
                  .runs = {&one, 1},
                  .b = patch.image.at(patch.y + down, patch.x + across),
                  .c = {task.results + i % taps * channels_ * outputs_, result_rows_.data()},
                  .accumulates = index > task.patches.first || i >= taps},
                 task);
      }
    }
  }

  const Routines* routines_;
  std::array<WindowAxis, 2> window_;
  int64_t images_;
  int64_t patches_;
  int64_t channels_;
  int64_t outputs_;
  int64_t blocks_;
  std::vector<int64_t> channel_rows_;
  std::vector<int64_t> sum_rows_;
  std::vector<int64_t> result_rows_;
  PlacedImages first_;
  PlacedImages second_;
  Place result_;
  Place partial_;
  Scratch planes_;
  int64_t parts_;
  int workers_;
};

}  // namespace

bool lower_winograd_correlate(PlanBuilder& builder, const Tensor& x) {
  const auto& [window, groups] = *as<kind::Correlate>(x);
  const auto suits = [](const WindowAxis& axis) {
    return axis.size == side && axis.stride == 1 && axis.dilation == 1;
  };
  if (groups != 1 || window.size() != 2 || !std::ranges::all_of(window, suits)) return false;
  // With fewer channels the transforms outweigh the products, as they do where the patches are few
  // or lie mostly outside the image.
  const Tensor& y = input_of(x, 1);
  const int64_t patches = patch_count(y);
  if (std::min(x.extent(0), x.extent(1)) < 16 || patches < 2 * block_patches ||
      5 * patches > y.size() / y.extent(1)) {
    return false;
  }
  Step step(builder);
  WinogradCorrelate kernel(builder, step, x);
  step.emit("winograd_correlate", flop_count(x), std::move(kernel));
  return true;
}

}  // namespace tercel::cpu
