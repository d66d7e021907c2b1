// A 3x3 convolution by Winograd's F(4x4, 3x3): 36 products over transformed tiles, with a quarter
// of the multiplications.
//
// The transformed weights would be four times the size of the plain ones, and slower to read from
// memory than they are to make. So they are made as they are needed, a piece at a time, from
// the same packed weights that the direct form uses.

#include <algorithm>

#include "backends/cpu/kernels/epilogue.h"
#include "backends/cpu/kernels/images.h"
#include "backends/cpu/kernels/kernels.h"
#include "backends/cpu/kernels/packing.h"
#include "backends/cpu/split.h"

#include "core/denormals.h"
#include "graph/labels.h"

namespace tercel::cpu {
namespace {

constexpr int plane_count = winograd_inputs * winograd_inputs;
constexpr int64_t taps = 9;

// Measured: deeper blocks save loading and storing the sums, and larger ones save transforming the
// weights, until they leave L2.
constexpr int64_t most_block_depth = 256;
constexpr int64_t most_block_weights = 8192;
constexpr int64_t most_block_tiles = 48;

int64_t tiles_along(int64_t extent) { return ceil_div(extent, winograd_outputs); }

/// An odd number of cache lines, so that the planes fall into different sets of the cache.
int64_t plane_stride_for(int64_t floats) { return (ceil_div(floats, 16) | 1) * 16; }

/// A task transforms a block of tiles, and multiplies it by a range of panels.
class Winograd {
 public:
  Winograd(PlanBuilder& builder, Step& step, const Group& group)
      : routines_(&builder.routines()), window_(planar(as<kind::Conv>(group.anchor())->window)) {
    const Tensor& x = group.anchor();
    const Axes order = channels_last(x.rank());
    const View input = with_channels_last(builder, input_of(x));
    input_ = {step.read(input), input.layout};
    const View weights = pack_as_stored(builder, conv_matrices(builder, x), 1);
    weights_ = step.read(weights);
    weight_bytes_ = size_of(weights.dtype);
    epilogue_ = PlacedEpilogue(builder, step, group, order);
    const View output = image_result(builder, group);
    output_ = {step.write(output), output.layout};

    channels_ = input_of(x).extent(1);
    padded_channels_ = round_up(channels_, routines_->lanes);
    panels_ = Panels(taps * channels_, x.extent(1), *routines_);
    across_ = tiles_along(x.extent(3));
    per_image_ = tiles_along(x.extent(2)) * across_;
    tiles_ = x.extent(0) * per_image_;
    cut_tasks(builder.threads());

    const int64_t most_tiles = ceil_div(tiles_, tile_blocks_);
    input_rows_ = evenly_spaced(most_tiles, padded_channels_);
    sum_rows_ = evenly_spaced(most_tiles, panels_.full_width);
    const int64_t deepest = std::min(most_block_depth, most_block_weights / panels_.full_width);
    depth_block_ = ceil_div(channels_, ceil_div(channels_, deepest));
    const auto planes = [&](int count, int64_t floats) {
      const int64_t stride = plane_stride_for(floats);
      return Planes{step.scratch(count * stride, workers_), stride};
    };
    widener_ = Widener(builder, step, weights.dtype, panels_.depth * panels_.full_width, workers_);
    inputs_ = planes(plane_count, most_tiles * padded_channels_);
    sums_ = planes(plane_count, most_tiles * panels_.full_width);
    factors_ = planes(winograd_inputs, depth_block_ * panels_.full_width);
  }

  void operator()(const Frame& frame) const {
    parallel_for(workers_, tile_blocks_ * panel_blocks_,
                 [&](int64_t task, int worker) { run_task(frame, task, worker); });
  }

 private:
  struct Planes {
    Scratch scratch;
    int64_t stride;
  };

  // A block of tiles transforms all its panels' weights, and a block of panels all its tiles'
  // inputs. The cut that repeats the least, on the thread with the most to do, wins.
  void cut_tasks(int threads) {
    const int64_t fewest_blocks = ceil_div(tiles_, most_block_tiles);
    int64_t least_cycles = std::numeric_limits<int64_t>::max();
    for (int64_t panel_blocks = 1; panel_blocks <= std::min<int64_t>(threads, panels_.count);
         ++panel_blocks) {
      const int64_t tile_blocks =
          std::min(tiles_, round_up(fewest_blocks, ceil_div(threads, panel_blocks)));
      const int64_t tiles = ceil_div(tiles_, tile_blocks);
      const int64_t vectors =
          ceil_div(panels_.count, panel_blocks) * panels_.full_width / routines_->lanes;
      const int64_t per_channel = vectors * (18 * tiles + 90) + tiles * 150 / routines_->lanes;
      const int64_t cycles = ceil_div(tile_blocks * panel_blocks, threads) * per_channel;
      if (cycles >= least_cycles) continue;
      least_cycles = cycles;
      tile_blocks_ = tile_blocks;
      panel_blocks_ = panel_blocks;
    }
    workers_ = static_cast<int>(std::min<int64_t>(threads, tile_blocks_ * panel_blocks_));
  }

  TileSite<const float> input_site(const Frame& frame, int64_t tile) const {
    return {input_.at<const float>(frame, tile / per_image_),
            tile % per_image_ / across_ * winograd_outputs - window_[0].pad_before,
            tile % across_ * winograd_outputs - window_[1].pad_before, channels_};
  }

  void run_task(const Frame& frame, int64_t task, int worker) const {
    const DenormalsAsZero mode;
    const Range tiles = part_of(tiles_, tile_blocks_, task / panel_blocks_);
    const Range panels = part_of(panels_.count, panel_blocks_, task % panel_blocks_);
    float* inputs = frame.at(inputs_.scratch, worker);
    for (int64_t i = 0; i < tiles.size(); ++i) {
      routines_->winograd_input(input_site(frame, tiles.first + i), inputs + input_rows_[i],
                                inputs_.stride);
    }
    for (int64_t panel = panels.first; panel < panels.last; ++panel) {
      const float* weights = widener_.widen(frame, worker, stored(frame, panel));
      const int64_t next = panel + 1 < panels.last ? panel + 1 : panels.first;
      multiply_planes(frame, worker, tiles.size(), weights, panels_.width(panel),
                      stored(frame, next));
      store_tiles(frame, worker, tiles, panel, weights);
    }
  }

  std::span<const std::byte> stored(const Frame& frame, int64_t panel) const {
    return {frame.at<std::byte>(weights_) + panels_.offset(panel) * weight_bytes_,
            static_cast<size_t>(panels_.depth * panels_.width(panel) * weight_bytes_)};
  }

  void multiply_planes(const Frame& frame, int worker, int64_t tiles, const float* weights,
                       int64_t width, std::span<const std::byte> upcoming) const {
    const float* inputs = frame.at(inputs_.scratch, worker);
    float* factors = frame.at(factors_.scratch, worker);
    float* sums = frame.at(sums_.scratch, worker);
    const size_t share = upcoming.size() / (ceil_div(channels_, depth_block_) * plane_count);

    for (int64_t first = 0; first < channels_; first += depth_block_) {
      const Run run{first, std::min(depth_block_, channels_ - first)};
      for (int plane = 0; plane < plane_count; ++plane, upcoming = upcoming.subspan(share)) {
        const int column = plane % winograd_inputs;
        if (column == 0) {
          routines_->winograd_weights(weights + first * width, channels_ * width,
                                      run.length * width, plane / winograd_inputs, factors,
                                      factors_.stride);
        }
        routines_->multiply({inputs + plane * inputs_.stride,
                             input_rows_.data(),
                             {&run, 1},
                             factors + column * factors_.stride,
                             {sums + plane * sums_.stride, sum_rows_.data(), tiles, width},
                             first > 0,
                             {},
                             upcoming.first(share)});
      }
    }
  }

  void store_tiles(const Frame& frame, int worker, Range tiles, int64_t panel,
                   const float* weights) const {
    const int64_t feature = panels_.first_column(panel);
    const Finish whole = epilogue_.resolve(frame);
    for (int64_t tile = tiles.first; tile < tiles.last; ++tile) {
      const int64_t image = tile / per_image_;
      const TileSite<float> site{output_.at<float>(frame, image, feature),
                                 tile % per_image_ / across_ * winograd_outputs,
                                 tile % across_ * winograd_outputs, panels_.columns_in(panel)};
      const Finish finish = whole.from(feature, output_.offset(image) + feature);
      const float* sums = frame.at(sums_.scratch, worker) + sum_rows_[tile - tiles.first];
      // The transforms spread an infinity or a NaN over the tile, to outputs that never saw it.
      if (!routines_->winograd_output(sums, sums_.stride, site, finish)) {
        routines_->direct_tile(input_site(frame, tile), weights, site, finish);
      }
      if (finish.activation != nullptr) activate_tile(site, finish);
    }
  }

  static void activate_tile(const TileSite<float>& site, const Finish& finish) {
    std::array<int64_t, size_t{winograd_outputs} * winograd_outputs> offsets{};
    int64_t count = 0;
    for (int64_t y = site.y; y < site.y + winograd_outputs; ++y) {
      for (int64_t x = site.x; x < site.x + winograd_outputs && site.image.contains(y, x); ++x) {
        offsets[count++] = site.image.at(y, x) - site.image.data;
      }
    }
    activate(finish, {site.image.data, offsets.data(), count, site.channels});
  }

  const Routines* routines_;
  std::array<WindowAxis, 2> window_;
  PlacedImages input_;
  PlacedImages output_;
  Place weights_;
  int64_t weight_bytes_;
  Widener widener_;
  PlacedEpilogue epilogue_;
  Panels panels_;
  int64_t channels_;
  int64_t padded_channels_;
  int64_t depth_block_;
  int64_t across_;
  int64_t per_image_;
  int64_t tiles_;
  int64_t tile_blocks_ = 1;
  int64_t panel_blocks_ = 1;
  int workers_ = 1;
  std::vector<int64_t> input_rows_;
  std::vector<int64_t> sum_rows_;
  Planes inputs_;
  Planes sums_;
  Planes factors_;  // one row of planes of transformed weights
};

}  // namespace

bool prefers_winograd(const Tensor& conv, const Routines& routines, double direct_speedup) {
  if (!is<kind::Conv>(conv)) return false;
  const auto& [window, groups] = *as<kind::Conv>(conv);
  const auto fits = [](const WindowAxis& axis) {
    return axis.size == 3 && axis.stride == 1 && axis.dilation == 1;
  };
  if (groups != 1 || window.size() != 2 || !std::ranges::all_of(window, fits)) return false;

  // In cycles, at two vector multiply-adds each. A vector of weights takes about 90 to transform,
  // and a tile's vector of inputs or of outputs about 150.
  const auto channels = static_cast<double>(input_of(conv).extent(1));
  const auto in_vectors = static_cast<double>(ceil_div(input_of(conv).extent(1), routines.lanes));
  const auto out_vectors = static_cast<double>(ceil_div(conv.extent(1), routines.lanes));
  const int64_t pixels = conv.size() / conv.extent(1);
  const auto tiles = static_cast<double>(conv.extent(0) * tiles_along(conv.extent(2)) *
                                         tiles_along(conv.extent(3)));
  const double direct = static_cast<double>(pixels) * out_vectors * channels * taps / 2;
  const double winograd = out_vectors * (channels + 8) * (tiles * plane_count / 2 + 90) +
                          tiles * 150 * (in_vectors + out_vectors);
  return winograd < direct / direct_speedup;
}

void lower_winograd(PlanBuilder& builder, const Group& group) {
  Step step(builder);
  Winograd kernel(builder, step, group);
  step.emit("winograd", flop_count(group.anchor()), std::move(kernel));
}

}  // namespace tercel::cpu
