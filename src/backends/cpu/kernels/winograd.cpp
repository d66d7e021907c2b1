// A convolution by Winograd's method: one product for each plane of transformed tiles, with a
// quarter of the multiplications for a 3x3 window, and under half along one axis of any other.
//
// The transformed weights would be up to four times the size of the plain ones, and slower to read
// from memory than they are to make. So they are made as they are needed, a piece at a time, from
// the same packed weights that the direct form uses.

#include <algorithm>

#include "backends/cpu/kernels/epilogue.h"
#include "backends/cpu/kernels/kernels.h"
#include "backends/cpu/kernels/packing.h"
#include "backends/cpu/kernels/winograd_tiles.h"
#include "core/denormals.h"
#include "graph/labels.h"

namespace tercel::cpu {
namespace {

// Measured: deeper blocks save loading and storing the sums, and larger ones save transforming the
// weights, until they leave L2.
constexpr int64_t most_block_depth = 256;
constexpr int64_t most_block_weights = 8192;
constexpr int64_t most_block_tiles = 48;

/// An odd number of cache lines, so that the planes fall into different sets of the cache.
int64_t plane_stride_for(int64_t floats) { return (ceil_div(floats, 16) | 1) * 16; }

/// A task transforms a block of tiles, and multiplies it by a range of panels.
class Winograd {
 public:
  Winograd(PlanBuilder& builder, Step& step, const Group& group, const WinogradForm& form)
      : routines_(&builder.routines()),
        plane_count_(form.planes()),
        parts_(form.parts()),
        channels_(input_of(group.anchor()).extent(1)) {
    const Tensor& x = group.anchor();
    const View weights = pack_as_stored(builder, conv_matrices(builder, x), 1);
    weights_ = step.read(weights);
    weight_bytes_ = size_of(weights.dtype);
    epilogue_ = PlacedEpilogue(builder, step, group, channels_last(x.rank()));
    tiles_ = WinogradTiles(builder, step, group, form);
    panels_ = Panels(input_of(x, 1).size() / x.extent(1), x.extent(1), *routines_);
    cut_tasks(builder.threads());

    const int64_t most_tiles = ceil_div(tiles_.count(), tile_blocks_);
    const int64_t tile_floats = parts_ * tiles_.part_floats();
    input_rows_ = evenly_spaced(most_tiles, tile_floats);
    sum_rows_ = evenly_spaced(most_tiles, panels_.width(0));
    const int64_t deepest = std::min(most_block_depth, most_block_weights / panels_.full_width);
    depth_block_ = ceil_div(channels_, ceil_div(channels_, deepest));
    const auto planes = [&](int count, int64_t floats) {
      const int64_t stride = plane_stride_for(floats);
      return PlacedPlanes{step.scratch(count * stride, workers_), stride};
    };
    has_few_tiles_ =
        form.is_square() && serves_few_tiles(x, *routines_) && most_tiles <= most_few_tiles;
    widener_ = Widener(builder, step, weights.dtype, panels_.depth * panels_.full_width, workers_);
    inputs_ = planes(plane_count_, most_tiles * tile_floats);
    sums_ = planes(plane_count_, most_tiles * panels_.width(0));
    factors_ = planes(tiles_.planes_at_once(), depth_block_ * panels_.width(0));
  }

  void operator()(const Frame& frame) const {
    parallel_for(workers_, tile_blocks_ * panel_blocks_,
                 [&](int64_t task, int worker) { run_task(frame, task, worker); });
  }

 private:
  struct PlacedPlanes {
    Scratch scratch;
    int64_t stride;

    Planes at(const Frame& frame, int worker, int64_t offset = 0) const {
      return {frame.at(scratch, worker) + offset, stride};
    }
  };

  // A block of tiles transforms all its panels' weights, and a block of panels all its tiles'
  // inputs. The cut that repeats the least, on the thread with the most to do, wins.
  void cut_tasks(int threads) {
    const int64_t fewest_blocks = ceil_div(tiles_.count(), most_block_tiles);
    int64_t least_cycles = std::numeric_limits<int64_t>::max();
    for (int64_t panel_blocks = 1; panel_blocks <= std::min<int64_t>(threads, panels_.count);
         ++panel_blocks) {
      const int64_t tile_blocks =
          std::min(tiles_.count(), round_up(fewest_blocks, ceil_div(threads, panel_blocks)));
      const int64_t tiles = ceil_div(tiles_.count(), tile_blocks);
      const int64_t vectors =
          ceil_div(panels_.count, panel_blocks) * panels_.full_width / routines_->lanes;
      // For squares. A line takes about a quarter of each term.
      const int64_t per_channel = vectors * (18 * tiles + 90) + tiles * 150 / routines_->lanes;
      const int64_t cycles = ceil_div(tile_blocks * panel_blocks, threads) * per_channel;
      if (cycles >= least_cycles) continue;
      least_cycles = cycles;
      tile_blocks_ = tile_blocks;
      panel_blocks_ = panel_blocks;
    }
    workers_ = static_cast<int>(std::min<int64_t>(threads, tile_blocks_ * panel_blocks_));
  }

  void run_task(const Frame& frame, int64_t task, int worker) const {
    const DenormalsAsZero mode;
    const Range tiles = part_of(tiles_.count(), tile_blocks_, task / panel_blocks_);
    const Range panels = part_of(panels_.count, panel_blocks_, task % panel_blocks_);
    std::array<WinogradTiles::Corner, most_block_tiles> corners{};
    for (int64_t i = 0; i < tiles.size(); ++i) {
      corners[i] = tiles_.corner(tiles.first + i);
      tiles_.transform_input(frame, corners[i], inputs_.at(frame, worker, input_rows_[i]));
    }
    const Finish finish = epilogue_.resolve(frame);
    for (int64_t panel = panels.first; panel < panels.last; ++panel) {
      const float* weights = widener_.widen(frame, worker, stored(frame, panel));
      const int64_t next = panel + 1 < panels.last ? panel + 1 : panels.first;
      if (has_few_tiles_) {
        multiply_few_tiles(frame, worker, tiles.size(), weights, panels_.width(panel),
                           stored(frame, next));
      } else {
        multiply_planes(frame, worker, tiles.size(), weights, panels_.width(panel),
                        stored(frame, next));
      }
      const int64_t feature = panels_.first_column(panel);
      for (int64_t i = 0; i < tiles.size(); ++i) {
        tiles_.store(frame, corners[i], sums_.at(frame, worker, sum_rows_[i]),
                     {feature, feature + panels_.columns_in(panel)}, weights, finish);
      }
    }
  }

  std::span<const std::byte> stored(const Frame& frame, int64_t panel) const {
    return {frame.at<std::byte>(weights_) + panels_.offset(panel) * weight_bytes_,
            static_cast<size_t>(panels_.depth * panels_.width(panel) * weight_bytes_)};
  }

  void multiply_few_tiles(const Frame& frame, int worker, int64_t tiles, const float* weights,
                          int64_t width, std::span<const std::byte> upcoming) const {
    routines_->winograd_products(
        {.tiles = tiles,
         .channels = channels_,
         .inputs = {frame.at(inputs_.scratch, worker), tiles_.part_floats(), inputs_.stride},
         .panel = weights,
         .next_panel = reinterpret_cast<const float*>(upcoming.data()),
         .width = width,
         .sums = {frame.at(sums_.scratch, worker), panels_.width(0), sums_.stride}});
  }

  void multiply_planes(const Frame& frame, int worker, int64_t tiles, const float* weights,
                       int64_t width, std::span<const std::byte> upcoming) const {
    const Planes inputs = inputs_.at(frame, worker);
    const Planes factors = factors_.at(frame, worker);
    const Planes sums = sums_.at(frame, worker);
    const int64_t blocks = ceil_div(channels_, depth_block_);
    const size_t share = upcoming.size() / (parts_ * blocks * plane_count_);

    for (int64_t step = 0; step < parts_ * blocks; ++step) {
      const int64_t part = step / blocks;
      const Range channels = part_of(channels_, blocks, step % blocks);
      const Run run{part * tiles_.part_floats() + channels.first, channels.size()};
      for (int plane = 0; plane < plane_count_; ++plane, upcoming = upcoming.subspan(share)) {
        const int factor = plane % tiles_.planes_at_once();
        if (factor == 0) tiles_.transform_weights({weights, width, part, channels}, plane, factors);
        routines_->multiply({inputs[plane],
                             input_rows_.data(),
                             {&run, 1},
                             factors[factor],
                             {sums[plane], sum_rows_.data(), tiles, width},
                             step > 0,
                             {},
                             upcoming.first(share)});
      }
    }
  }

  const Routines* routines_;
  int plane_count_;
  int64_t parts_;
  int64_t channels_;
  WinogradTiles tiles_;
  Place weights_;
  int64_t weight_bytes_;
  Widener widener_;
  PlacedEpilogue epilogue_;
  Panels panels_;
  int64_t depth_block_;
  int64_t tile_blocks_ = 1;
  int64_t panel_blocks_ = 1;
  int workers_ = 1;
  bool has_few_tiles_;
  std::vector<int64_t> input_rows_;
  std::vector<int64_t> sum_rows_;
  PlacedPlanes inputs_;
  PlacedPlanes sums_;
  PlacedPlanes factors_;  // some planes of transformed weights
};

}  // namespace

bool lower_winograd(PlanBuilder& builder, const Group& group) {
  const Tensor& x = group.anchor();
  const bool may_pair = builder.routines().pair_routines != nullptr &&
                        is_constant(input_of(x, 1)) && x.extent(1) >= 128 &&
                        x.size() / x.extent(1) >= 48;
  const double direct_speedup = builder.multiplies_bf16() ? 2 : may_pair ? 1.25 : 1;
  const std::optional<WinogradForm> form = winograd_form(x, builder.routines(), direct_speedup);
  if (!form) return false;
  Step step(builder);
  Winograd kernel(builder, step, group, *form);
  step.emit(form->is_square() ? "winograd" : "winograd lines", flop_count(x), std::move(kernel));
  return true;
}

}  // namespace tercel::cpu
