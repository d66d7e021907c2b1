// Depthwise convolution of 8-bit integers, on patches. With an instruction for it, the patch holds
// bytes, and four taps go into each multiplication. Otherwise bytes become floats on their way into
// the patch, and floats hold their sums exactly.

#include "backends/cpu/kernels/byte_depthwise.h"

#include <algorithm>

#include "backends/cpu/kernels/patches.h"
#include "backends/cpu/kernels/word_epilogue.h"
#include "backends/cpu/kernels/word_packing.h"
#include "graph/labels.h"
#include "graph/quantized.h"
#include "tercel/functions.h"

namespace tercel::cpu {
namespace {

View centered_weights(PlanBuilder& builder, const Tensor& conv) {
  const Tensor& zeros = input_of(conv, 3);
  return builder.folded(
      dequantize_bytes(input_of(conv, 1), scalar(DType::f32, 1), expand_dims(zeros, -1)));
}

class ByteDepthwise {
 public:
  ByteDepthwise(PlanBuilder& builder, Step& step, const Group& group, const Group* feeder)
      : routines_(&builder.routines()),
        panels_(input_of(group.anchor(), 1).size() / group.anchor().extent(1),
                group.anchor().extent(1), routines_->bytes, *routines_),
        is_signed_(input_of(group.anchor()).dtype() == DType::i8),
        keeps_bytes_(routines_->multiply_taps != nullptr && has_centered_weights(group.anchor())) {
    const Tensor& x = group.anchor();
    const Axes order = channels_last(x.rank());
    const View input = feeder ? builder.dense(builder.view(input_of(feeder->anchor())), order)
                              : with_channels_last(builder, input_of(x));
    const View output = image_result(builder, group);
    input_ = step.read(input);
    weights_ =
        step.read(keeps_bytes_ ? pack_words(builder, tap_matrix(builder.view(input_of(x, 1))), 0,
                                            routines_->bytes)
                               : pack(builder, tap_matrix(centered_weights(builder, x)), 0));
    epilogue_ =
        PlacedWordEpilogue(builder, step, group, order, output, output.layout.strides.back());

    const int64_t width = panels_.full_width;
    const int64_t cycles =
        x.size() * (panels_.depth + 8) / (keeps_bytes_ ? 32 : 12) +
        (feeder ? flop_count(feeder->anchor()) / 128 + input_of(x).size() / 4 : 0);
    patches_ = Patches(builder, step, x, input.layout, output.layout,
                       {keeps_bytes_ ? width / 4 : width, cycles, feeder != nullptr});
    sum_rows_ = evenly_spaced(
        std::max(patches_.most_outputs(), feeder != nullptr ? patches_.most_inputs() : 0), width);
    sums_ = step.scratch(std::ssize(sum_rows_) * width, patches_.workers());
    if (feeder != nullptr) feeder_ = place_feeder(builder, step, *feeder);
  }

  void operator()(const Frame& frame) const {
    const WordFinish whole = epilogue_.resolve(frame, nullptr, 0);
    const auto zero = static_cast<uint8_t>(whole.a_zero);
    patches_.run(frame, keeps_bytes_ ? zero : 0, [&](const Band& band, int64_t panel, int worker) {
      if (band.inputs() > 0) {
        copy_in(feeder_ ? feed(frame, *feeder_, band, panel, worker) : input(frame, band, panel),
                zero, band, panel);
      }
      convolve(frame, whole, band, panel, worker);
    });
  }

 private:
  using Band = Patches::Band;

  /// The 1x1 convolution that makes the input. It reads its own in place, as words.
  struct Feeder {
    Place weights;
    WordPanels panels;
    PlacedWordEpilogue epilogue;
    bool is_signed;
    std::vector<int64_t> input_rows;
    Scratch results;
  };

  Feeder place_feeder(PlanBuilder& builder, Step& step, const Group& group) const {
    const Tensor& x = group.anchor();
    const Image<float>& input = patches_.input();
    return {step.read(pack_words(builder, conv_matrices(builder, x), 1, routines_->bytes)),
            WordPanels(input_of(x).extent(1), x.extent(1), routines_->bytes, *routines_),
            PlacedWordEpilogue(builder, step, group, channels_last(x.rank()), View(),
                               panels_.full_width),
            input_of(x).dtype() == DType::i8,
            patches_.input_offsets(input.row_stride / 4, input.pixel_stride / 4),
            step.scratch<uint8_t>(patches_.most_inputs() * panels_.full_width, patches_.workers())};
  }

  Image<const uint8_t> input(const Frame& frame, const Band& band, int64_t panel) const {
    return {frame.at<uint8_t>(input_) + band.input_offset + panels_.first_column(panel),
            band.inside.height, band.inside.width, patches_.input().row_stride,
            patches_.input().pixel_stride};
  }

  Image<const uint8_t> feed(const Frame& frame, const Feeder& feeder, const Band& band,
                            int64_t panel, int worker) const {
    const WordPanels& panels = feeder.panels;
    const auto* weights = frame.at<const std::byte>(feeder.weights);
    auto* results = frame.at<uint8_t>(feeder.results, worker);
    float* sums = frame.at(sums_, worker);
    WordFinish finish = feeder.epilogue.resolve(frame, sums, band.inputs());
    finish.columns = panels.columns_in(panel);
    finish.column_sums = panels.column_sums(weights, panel);
    finish.floats = finish.floats.from(panels.first_column(panel), 0);
    finish.results = results;
    const Run channels{0, panels.words};
    const PanelProduct product{
        .a = reinterpret_cast<const float*>(frame.at<uint8_t>(input_) + band.input_offset),
        .a_rows = feeder.input_rows.data(),
        .runs = {&channels, 1},
        .b = panels.bytes(weights, panel).data(),
        .c = {sums, sum_rows_.data(), finish.rows, finish.columns},
        .upcoming = panels.bytes(weights, (panel + 1) % panels.count),
        .a_is_signed = feeder.is_signed};
    if (!routines_->bytes.multiply(product, finish)) routines_->finish_words(finish);
    return {results, band.inside.height, band.inside.width, band.inside.width * panels.full_width,
            panels.full_width};
  }

  void copy_in(const Image<const uint8_t>& from, uint8_t zero, const Band& band,
               int64_t panel) const {
    const BytePatch patch{from, band.inside, panels_.columns_in(panel), is_signed_, zero};
    keeps_bytes_ ? routines_->stage_taps(patch) : routines_->center_bytes(patch);
  }

  void convolve(const Frame& frame, const WordFinish& whole, const Band& band, int64_t panel,
                int worker) const {
    const int64_t channel = panels_.first_column(panel);
    WordFinish finish =
        part_of(whole, channel, panels_.columns_in(panel), band.output_offset + channel);
    PanelProduct product = patches_.product_of(band);
    product.c = {frame.at(sums_, worker), sum_rows_.data(), band.outputs, finish.columns};
    finish.sums = product.c.base;
    finish.rows = band.outputs;
    if (keeps_bytes_) {
      const auto* weights = frame.at<const std::byte>(weights_);
      product.b = panels_.bytes(weights, panel).data();
      finish.column_sums = panels_.column_sums(weights, panel);
      if (routines_->multiply_taps(product, finish)) return;
    } else {
      product.b = frame.at(weights_) + panels_.offset(panel);
      product.b_step = product.c.columns = panels_.width(panel);
      routines_->multiply_by_column(product);
    }
    routines_->finish_words(finish);
  }

  const Routines* routines_;
  WordPanels panels_;
  bool is_signed_;
  bool keeps_bytes_;
  Place input_;
  Place weights_;
  PlacedWordEpilogue epilogue_;
  Patches patches_;
  std::vector<int64_t> sum_rows_;
  Scratch sums_;
  std::optional<Feeder> feeder_;
};

}  // namespace

bool suits_byte_depthwise(const Tensor& conv) {
  constexpr int64_t most_exact_taps = (1 << 24) / (255 * 255);
  const Tensor& weights = input_of(conv, 1);
  return is_constant(weights) && is_constant(input_of(conv, 3)) &&
         weights.size() / conv.extent(1) <= most_exact_taps;
}

bool suits_byte_feeder(const Group& group, const Routines& routines) {
  const Tensor& x = group.anchor();
  return is<kind::QuantizedConv>(x) && routines.multiply_taps != nullptr &&
         input_of(x).extent(1) % 4 == 0 && has_centered_weights(x);
}

Kernel byte_depthwise(PlanBuilder& builder, Step& step, const Group& group, const Group* feeder) {
  return ByteDepthwise(builder, step, group, feeder);
}

}  // namespace tercel::cpu
