// A depthwise convolution works on one band of rows and one panel of channels at a time. It first
// brings them into a padded patch that stays in cache, so its inner loop never meets a border.
// Where a 1x1 convolution comes just before, that writes the patch, and its result, the largest
// tensor of a mobile network, never goes to memory.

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

/// The 1x1 convolution that makes the input.
struct Feeder {
  Place weights;
  Panels panels;
  PlacedEpilogue epilogue;
};

View pack_depthwise_weights(PlanBuilder& builder, const Tensor& conv) {
  const View& weights = builder.view(input_of(conv, 1));
  const Axes taps_then_channels = with_innermost(axis_range(0, conv.rank()), {1, 0});
  return pack(builder, weights.with(weights.layout.permuted(taps_then_channels)), 0);
}

class Depthwise {
 public:
  Depthwise(PlanBuilder& builder, Step& step, const Group& group, const Group* feeder)
      : routines_(&builder.routines()), window_(planar(as<kind::Conv>(group.anchor())->window)) {
    const Tensor& x = group.anchor();
    const Axes order = channels_last(x.rank());
    const View input = with_channels_last(builder, input_of(feeder ? feeder->anchor() : x));
    input_ = {step.read(input), input.layout};
    if (feeder != nullptr) {
      feeder_ = {step.read(pack(builder, conv_matrices(builder, feeder->anchor()), 1)),
                 Panels(input.layout.shape[1], x.extent(1), *routines_),
                 PlacedEpilogue(builder, step, *feeder, order)};
    }
    weights_ = step.read(pack_depthwise_weights(builder, x));
    panels_ = Panels(window_[0].size * window_[1].size, x.extent(1), *routines_);
    epilogue_ = PlacedEpilogue(builder, step, group, order);
    const View output = builder.result(group.result(), order);
    output_ = {step.write(output), output.layout};

    cut_tasks(builder.threads(), x);
    const int64_t patch_rows = rows_for(ceil_div(output_.geometry().height, bands_));
    patch_ = step.scratch(patch_rows * patch_row_stride_, workers_);
    const int64_t offsets = output_.geometry().width + (feeder_ ? 2 * patch_rows * used_width_ : 0);
    offsets_ = step.scratch<int64_t>(offsets, workers_);
  }

  void operator()(const Frame& frame) const {
    parallel_for(workers_, tasks_,
                 [&](int64_t task, int worker) { run_task(frame, task, worker); });
  }

 private:
  int64_t rows_for(int64_t output_rows) const {
    return (output_rows - 1) * window_[0].stride + window_[0].reach();
  }

  void cut_tasks(int threads, const Tensor& x) {
    const auto& [down, across] = window_;
    const Image<float>& output = output_.geometry();
    const int64_t patch_width =
        (round_up(output.width, depthwise_tile) - 1) * across.stride + across.reach();
    patch_row_stride_ = patch_width * panels_.full_width;
    left_ = std::min(across.pad_before, patch_width);
    used_width_ = std::min(input_.geometry().width, patch_width - left_);

    // Neighbouring bands overlap, and a feeder computes the overlap twice, so its bands are taller.
    const int64_t patch_floats = (feeder_ ? 32 : 8) << 10;
    const int64_t least_rows = ceil_div(4 * down.reach(), down.stride) / (feeder_ ? 1 : 2);
    const int64_t fitting = (patch_floats / patch_row_stride_ - down.reach()) / down.stride + 1;
    bands_ = ceil_div(output.height, std::max({fitting, least_rows, int64_t{1}}));

    const int64_t feeder_cycles = feeder_ ? input_of(x).size() * feeder_->panels.depth / 16 : 0;
    const int64_t wanted = task_count(threads, x.size() * (panels_.depth + 8) / 8 + feeder_cycles);
    const int64_t images = x.extent(0);
    if (wanted > 1 && images * bands_ > 1) {
      bands_ = std::min(output.height, ceil_div(round_up(images * bands_, threads), images));
    }
    panel_blocks_ = std::min(panels_.count, ceil_div(wanted, images * bands_));
    tasks_ = images * bands_ * panel_blocks_;
    workers_ = static_cast<int>(std::min<int64_t>(wanted, threads));
  }

  void run_task(const Frame& frame, int64_t task, int worker) const {
    const DenormalsAsZero mode;
const int64_t image = task / panel_blocks_ / bands_;
    const Range panels = part_of(panels_.count, panel_blocks_, task % panel_blocks_);
    const Image<const float> input = input_.at<const float>(frame, image);
    const Image<float> output = output_.at<float>(frame, image);
    const Range band = part_of(output.height, bands_, task / panel_blocks_ % bands_);

    // The rows of the patch that hold rows of the input, from `top` on.
    const int64_t top = band.first * window_[0].stride - window_[0].pad_before;
    const int64_t height = rows_for(band.size());
    const Range filled{std::clamp<int64_t>(-top, 0, height),
                       std::clamp<int64_t>(input.height - top, 0, height)};
    const Image<float> patch{frame.at(patch_, worker), height,
                             patch_row_stride_ / panels_.full_width, patch_row_stride_,
                             panels_.full_width};
    clear_border(patch, filled);

    auto* pixel_offsets = frame.at<int64_t>(offsets_, worker);
    for (int64_t x = 0; x < output.width; ++x) pixel_offsets[x] = x * output.pixel_stride;
    const int64_t pixels = filled.size() * used_width_;
    int64_t* input_offsets = pixel_offsets + output.width;
    int64_t* patch_offsets = input_offsets + (feeder_ ? pixels : 0);
    for (int64_t y = filled.first, i = 0; feeder_ && y < filled.last; ++y) {
      for (int64_t x = 0; x < used_width_; ++x, ++i) {
        input_offsets[i] = (top + y) * input.row_stride + x * input.pixel_stride;
        patch_offsets[i] = patch.at(y, left_ + x) - patch.data;
      }
    }

    const Finish finish = epilogue_.resolve(frame);
    for (int64_t panel = panels.first; panel < panels.last; ++panel) {
      const int64_t channel = panels_.first_column(panel);
      const int64_t channels = panels_.columns_in(panel);
      if (feeder_ && pixels > 0) {
        feed(frame, *feeder_, panel, input.data, input_offsets,
             {patch.data, patch_offsets, pixels, channels});
      }
      for (int64_t y = filled.first; !feeder_ && y < filled.last; ++y) {
        routines_->copy_matrix(
            input.at(top + y, 0) + channel, patch.at(y, left_),
            {used_width_, channels, input.pixel_stride, 1, patch.pixel_stride, 1});
      }
      for (int64_t y = band.first; y < band.last; ++y) {
        const int64_t offset = y * output.row_stride + channel;
        const RowSet row{output.data + offset, pixel_offsets, output.width, channels};
        routines_->depthwise({patch.at((y - band.first) * window_[0].stride, 0), patch.row_stride,
                              frame.at(weights_) + panels_.offset(panel), window_.data(), row,
                              finish.from(channel, output_.offset(image) + offset),
                              y + 1 < band.last
                                  ? output.row_stride
                                  : channels - (band.size() - 1) * output.row_stride});
        activate(finish, row);
      }
    }
  }

  void clear_border(const Image<float>& patch, Range filled) const {
    float* from = patch.data;
    for (int64_t y = filled.first; y < filled.last; ++y) {
      std::fill(from, patch.at(y, left_), 0.0F);
      from = patch.at(y, left_ + used_width_);
    }
    std::fill(from, patch.at(patch.height, 0), 0.0F);
  }

  void feed(const Frame& frame, const Feeder& feeder, int64_t panel, const float* input,
            const int64_t* input_offsets, const RowSet& patch) const {
    const Panels& panels = feeder.panels;
    const Run channels{0, panels.depth};
    const float* weights = frame.at(feeder.weights) + panels.offset(panel);
    const Finish finish = feeder.epilogue.resolve(frame).from(panels.first_column(panel), 0);
    std::span<const float> next;
    if (panel + 1 < panels.count) {
      next = {frame.at(feeder.weights) + panels.offset(panel + 1),
              static_cast<size_t>(panels.depth * panels.width(panel + 1))};
    }
    routines_->multiply(
        {input, input_offsets, {&channels, 1}, weights, patch, false, finish, std::as_bytes(next)});
    activate(finish, patch);
  }

  const Routines* routines_;
  std::array<WindowAxis, 2> window_;
  PlacedImages input_;
  PlacedImages output_;
  std::optional<Feeder> feeder_;
  Place weights_;
  Panels panels_;
  PlacedEpilogue epilogue_;
  int64_t patch_row_stride_ = 0;
  int64_t left_ = 0;        // the patch's column at which the input starts
  int64_t used_width_ = 0;  // of the input
  int64_t bands_ = 1;
  int64_t panel_blocks_ = 1;
  int64_t tasks_ = 1;
  int workers_ = 1;
  Scratch patch_;
  Scratch offsets_;
};

}  // namespace

bool is_depthwise(const Tensor& conv) {
  const auto* attributes = as<kind::Conv>(conv);
  return attributes != nullptr && conv.dtype() == DType::f32 && conv.rank() <= 4 &&
         attributes->groups > 1 && attributes->groups == conv.extent(1) &&
         attributes->groups == input_of(conv).extent(1);
}

bool feeds_depthwise(const Graph& graph, const Group& first, const Group& second) {
  const auto* pointwise = as<kind::Conv>(first.anchor());
  return pointwise != nullptr && pointwise->groups == 1 && !first.epilogue.residual &&
         std::ranges::count(pointwise->window, WindowAxis()) == pointwise->window.size() &&
         is_depthwise(second.anchor()) && same(input_of(second.anchor()), first.result()) &&
         graph.use_count(graph.index_of(first.result())) == 1 ;
}

void lower_depthwise(PlanBuilder& builder, const Group& group, const Group* feeder) {
  Step step(builder);
  const Depthwise kernel(builder, step, group, feeder);
  const int64_t flops = flop_count(group.anchor()) + (feeder ? flop_count(feeder->anchor()) : 0);
  step.emit(feeder != nullptr ? "conv+depthwise" : "depthwise", flops, kernel);
}

}  // namespace tercel::cpu
