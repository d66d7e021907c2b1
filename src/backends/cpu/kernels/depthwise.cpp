// A depthwise convolution works on one band of rows and one panel of channels at a time. It first
// brings them into a padded patch that stays in cache, so its inner loop never meets a border.
// Where a 1x1 convolution comes just before, that writes the patch, and its result, the largest
// tensor of a mobile network, never goes to memory. Bytes become floats on their way into the
// patch, and floats hold their sums exactly.

#include <algorithm>

#include "backends/cpu/kernels/images.h"
#include "backends/cpu/kernels/kernels.h"
#include "backends/cpu/kernels/packing.h"
#include "backends/cpu/kernels/word_epilogue.h"
#include "backends/cpu/split.h"

#include "core/denormals.h"
#include "graph/labels.h"
#include "graph/quantized.h"
#include "passes/match.h"
#include "tercel/functions.h"

namespace tercel::cpu {
namespace {

/// The 1x1 convolution that makes the input.
struct Feeder {
  Place weights;
  Panels panels;
  PlacedEpilogue epilogue;
};

/// What a quantized convolution has besides.
struct Bytes {
  Place input;
  Place zero;
  bool is_signed;
  PlacedWordEpilogue epilogue;
  Scratch sums;
};

View centered_weights(PlanBuilder& builder, const Tensor& conv) {
  const Tensor& zeros = input_of(conv, 3);
  return builder.folded(
      dequantize_bytes(input_of(conv, 1), scalar(DType::f32, 1), expand_dims(zeros, -1)));
}

View pack_depthwise_weights(PlanBuilder& builder, const Tensor& conv) {
  const View weights =
      is<kind::Conv>(conv) ? builder.view(input_of(conv, 1)) : centered_weights(builder, conv);
  const Axes taps_then_channels = with_innermost(axis_range(0, conv.rank()), {1, 0});
  return pack(builder, weights.with(weights.layout.permuted(taps_then_channels)), 0);
}

class Depthwise {
 public:
  Depthwise(PlanBuilder& builder, Step& step, const Group& group, const Group* feeder)
      : routines_(&builder.routines()), window_(planar(as_conv(group.anchor())->window)) {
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
    const View output = image_result(builder, group);
    output_ = {step.write(output), output.layout};
    cut_tasks(builder.threads(), x);
    if (is<kind::Conv>(x)) {
      epilogue_ = PlacedEpilogue(builder, step, group, order);
    } else {
      const Image<float>& image = output_.geometry();
      bytes_ = {step.read(input), step.read(builder.view(input_of(x, 2))), input.dtype == DType::i8,
                PlacedWordEpilogue(builder, step, group, order, output, image.pixel_stride),
                step.scratch(ceil_div(image.height, bands_) * image.width * panels_.full_width,
                             workers_)};
    }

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
    // Threads that divide the rows, as the layers around do, find their data in their own caches.
    const bool overlap_is_small =
        output.height * down.stride >= 6 * (down.reach() - down.stride) * threads;
    if (wanted > 1 && (images * bands_ > 1 || overlap_is_small)) {
      bands_ = std::min(output.height, ceil_div(round_up(images * bands_, threads), images));
    }
    panel_blocks_ = std::min(panels_.count, ceil_div(wanted, images * bands_));
    tasks_ = images * bands_ * panel_blocks_;
    workers_ = static_cast<int>(std::min<int64_t>(wanted, threads));
  }

  /// Some rows of one image's output, and the patch that they are made from.
  struct Band {
    int64_t image;
    Range rows;
    int64_t top;   // the row of the input at which the patch starts
    Range filled;  // the rows of the patch that are not padding
    Image<float> patch;
    int64_t* pixel_offsets;  // along a row of results; a feeder's two lists follow
  };

  void run_task(const Frame& frame, int64_t task, int worker) const {
    const DenormalsAsZero mode;
    const Band band = start_band(frame, task / panel_blocks_, worker);
    const Range panels = part_of(panels_.count, panel_blocks_, task % panel_blocks_);
    for (int64_t panel = panels.first; panel < panels.last; ++panel) {
      if (feeder_) {
        feed(frame, *feeder_, band, panel);
      } else {
        copy_in(frame, band, panel);
      }
      if (bytes_) {
        convolve_bytes(frame, *bytes_, band, panel, frame.at(bytes_->sums, worker));
      } else {
        convolve(frame, band, panel);
      }
    }
  }

  Band start_band(const Frame& frame, int64_t index, int worker) const {
    const Image<float>& input = input_.geometry();
    const Image<float>& output = output_.geometry();
    const Range rows = part_of(output.height, bands_, index % bands_);
    const int64_t top = rows.first * window_[0].stride - window_[0].pad_before;
    const int64_t height = rows_for(rows.size());
    const Band band{
        index / bands_,
        rows,
        top,
        {std::clamp<int64_t>(-top, 0, height), std::clamp<int64_t>(input.height - top, 0, height)},
        {frame.at(patch_, worker), height, patch_row_stride_ / panels_.full_width,
         patch_row_stride_, panels_.full_width},
        frame.at<int64_t>(offsets_, worker)};
    clear_border(band.patch, band.filled);

    int64_t* offset = band.pixel_offsets;
    const auto list = [&](int64_t first, int64_t count, int64_t stride) {
      for (int64_t x = 0; x < count; ++x) *offset++ = first + x * stride;
    };
    list(0, output.width, bytes_ ? panels_.full_width : output.pixel_stride);
    for (int64_t y = band.filled.first; feeder_ && y < band.filled.last; ++y) {
      list((top + y) * input.row_stride, used_width_, input.pixel_stride);
    }
    for (int64_t y = band.filled.first; feeder_ && y < band.filled.last; ++y) {
      list(band.patch.at(y, left_) - band.patch.data, used_width_, panels_.full_width);
    }
    return band;
  }

  void clear_border(const Image<float>& patch, Range filled) const {
    float* from = patch.data;
    for (int64_t y = filled.first; y < filled.last; ++y) {
      std::fill(from, patch.at(y, left_), 0.0F);
      from = patch.at(y, left_ + used_width_);
    }
    std::fill(from, patch.at(patch.height, 0), 0.0F);
  }

  void copy_in(const Frame& frame, const Band& band, int64_t panel) const {
    const Image<float>& input = input_.geometry();
    const MatrixCopy row{used_width_, panels_.columns_in(panel), input.pixel_stride,
                         1,           panels_.full_width,        1};
    for (int64_t y = band.filled.first; y < band.filled.last; ++y) {
      const int64_t offset = (band.top + y) * input.row_stride + panels_.first_column(panel);
      if (bytes_) {
        routines_->center_bytes(
            frame.at<uint8_t>(bytes_->input) + input_.offset(band.image) + offset,
            band.patch.at(y, left_), row, bytes_->is_signed, *frame.at<uint8_t>(bytes_->zero));
      } else {
        routines_->copy_matrix(input_.at<float>(frame, band.image).data + offset,
                               band.patch.at(y, left_), row);
      }
    }
  }

  void feed(const Frame& frame, const Feeder& feeder, const Band& band, int64_t panel) const {
    const int64_t pixels = band.filled.size() * used_width_;
    if (pixels == 0) return;
    const Panels& panels = feeder.panels;
    const auto weights = [&](int64_t index) {
      return std::span(frame.at(feeder.weights) + panels.offset(index),
                       panels.depth * panels.width(index));
    };
    const int64_t* input_offsets = band.pixel_offsets + output_.geometry().width;
    const RowSet patch{band.patch.data, input_offsets + pixels, pixels, panels.columns_in(panel)};
    const Run channels{0, panels.depth};
    const Finish finish = feeder.epilogue.resolve(frame).from(panels.first_column(panel), 0);
    routines_->multiply({input_.at<float>(frame, band.image).data,
                         input_offsets,
                         {&channels, 1},
                         weights(panel).data(),
                         patch,
                         false,
                         finish,
                         std::as_bytes(weights((panel + 1) % panels.count))});
    activate(finish, patch);
  }

  DepthwiseRow row_of(const Frame& frame, const Band& band, int64_t panel, int64_t y,
                      float* results) const {
    return {band.patch.at((y - band.rows.first) * window_[0].stride, 0),
            patch_row_stride_,
            frame.at(weights_) + panels_.offset(panel),
            window_.data(),
            {results, band.pixel_offsets, output_.geometry().width, panels_.columns_in(panel)}};
  }

  void convolve(const Frame& frame, const Band& band, int64_t panel) const {
    const int64_t channel = panels_.first_column(panel);
    const Image<float> output = output_.at<float>(frame, band.image, channel);
    const Finish finish = epilogue_.resolve(frame);
    for (int64_t y = band.rows.first; y < band.rows.last; ++y) {
      DepthwiseRow row = row_of(frame, band, panel, y, output.at(y, 0));
      row.finish =
          finish.from(channel, output_.offset(band.image) + y * output.row_stride + channel);
      row.next_row = y + 1 < band.rows.last
                         ? output.row_stride
                         : row.output.columns - (band.rows.size() - 1) * output.row_stride;
      routines_->depthwise(row);
      activate(finish, row.output);
    }
  }

  void convolve_bytes(const Frame& frame, const Bytes& bytes, const Band& band, int64_t panel,
                      float* sums) const {
    const Image<float>& output = output_.geometry();
    const int64_t channel = panels_.first_column(panel);
    const WordFinish finish =
        part_of(bytes.epilogue.resolve(frame, sums, band.rows.size() * output.width), channel,
                panels_.columns_in(panel),
                output_.offset(band.image) + band.rows.first * output.row_stride + channel);
    for (int64_t y = band.rows.first; y < band.rows.last;
         ++y, sums += output.width * panels_.full_width) {
      routines_->depthwise(row_of(frame, band, panel, y, sums));
    }
    routines_->finish_words(finish);
  }

  const Routines* routines_;
  std::array<WindowAxis, 2> window_;
  PlacedImages input_;
  PlacedImages output_;
  std::optional<Feeder> feeder_;
  std::optional<Bytes> bytes_;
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
  const kind::Conv* attributes = as_conv(conv);
  if (is<kind::QuantizedConv>(conv)) {
    constexpr int64_t most_exact_taps = (1 << 24) / (255 * 255);
    const Tensor& weights = input_of(conv, 1);
    if (!is_constant(weights) || !is_constant(input_of(conv, 3)) ||
        weights.size() / conv.extent(1) > most_exact_taps)
      return false;
  } else if (conv.dtype() != DType::f32) {
    return false;
  }
  return attributes != nullptr && conv.rank() <= 4 && attributes->groups > 1 &&
         attributes->groups == conv.extent(1) && attributes->groups == input_of(conv).extent(1);
}

bool feeds_depthwise(const Graph& graph, const Group& first, const Group& second) {
  const auto* pointwise = as<kind::Conv>(first.anchor());
  return pointwise != nullptr && is_pointwise(*pointwise) && !first.epilogue.residual &&
         is<kind::Conv>(second.anchor()) && is_depthwise(second.anchor()) &&
         input_of(first.anchor()).size() > 0 && same(input_of(second.anchor()), first.result()) &&
         graph.use_count(graph.index_of(first.result())) == 1;
}

void lower_depthwise(PlanBuilder& builder, const Group& group, const Group* feeder) {
  Step step(builder);
  const Depthwise kernel(builder, step, group, feeder);
  const int64_t flops = flop_count(group.anchor()) + (feeder ? flop_count(feeder->anchor()) : 0);
  step.emit(feeder != nullptr ? "conv+depthwise" : "depthwise", flops, kernel);
}

}  // namespace tercel::cpu
