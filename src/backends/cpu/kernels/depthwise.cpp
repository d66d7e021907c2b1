// Convolutions of floats that are depthwise or have narrow groups, on patches.

#include <algorithm>

#include "backends/cpu/kernels/byte_depthwise.h"
#include "backends/cpu/kernels/epilogue.h"
#include "backends/cpu/kernels/kernels.h"
#include "backends/cpu/kernels/patches.h"
#include "core/denormals.h"
#include "graph/labels.h"
#include "passes/match.h"

namespace tercel::cpu {
namespace {

/// An activation takes the results a few tiles at a time, while they are in L1.
void multiply_and_activate(Multiply multiply, PanelProduct product) {
  const int64_t rows = product.c.rows;
  const int64_t parts = product.finish.activation != nullptr ? ceil_div(rows, 10 * tile_rows) : 1;
  const std::span<const std::byte> upcoming = product.upcoming;
  const size_t share = upcoming.size() / parts;
  for (int64_t part = 0; part < parts; ++part) {
    product.c.rows = part_of(rows, parts, part).size();
    product.upcoming = upcoming.subspan(part * share, share);
    multiply(product);
    activate(product.finish, product.c);
    product.a_rows += product.c.rows;
    product.c.offsets += product.c.rows;
  }
}

class Depthwise {
 public:
  Depthwise(PlanBuilder& builder, Step& step, const Group& group, const Group* feeder)
      : routines_(&builder.routines()),
        group_inputs_(input_of(group.anchor(), 1).extent(1)),
        group_outputs_(group.anchor().extent(1) / as_conv(group.anchor())->groups) {
    const Tensor& x = group.anchor();
    const Axes order = channels_last(x.rank());
    const View input = with_channels_last(builder, input_of(feeder ? feeder->anchor() : x));
    const View output = image_result(builder, group);
    input_ = step.read(input);
    output_ = step.write(output);
    weights_ = step.read(pack(builder, tap_matrix(builder.view(input_of(x, 1))), 0));
    panels_ = Panels(input_of(x, 1).size() / x.extent(1), x.extent(1), *routines_);
    epilogue_ = PlacedEpilogue(builder, step, group, order);

    const int64_t feeder_cycles = feeder ? flop_count(feeder->anchor()) / 32 : 0;
    patches_ = Patches(builder, step, x, input.layout, output.layout,
                       {panels_.width(0) * group_inputs_,
                        x.size() * (panels_.depth + 4) / 14 + feeder_cycles, feeder != nullptr});
    output_rows_ = evenly_spaced(patches_.most_outputs(), patches_.output().pixel_stride);
    if (feeder == nullptr) return;
    feeder_ = {step.read(pack(builder, conv_matrices(builder, feeder->anchor()), 1)),
               Panels(input.layout.shape[1], x.extent(1), *routines_),
               PlacedEpilogue(builder, step, *feeder, order),
               patches_.input_offsets(patches_.input().row_stride, patches_.input().pixel_stride),
               patches_.patch_offsets()};
  }

  void operator()(const Frame& frame) const {
    patches_.run(frame, 0, [&](const Band& band, int64_t panel, int) {
      const DenormalsAsZero mode;
      if (band.inputs() > 0) {
        feeder_ ? feed(frame, *feeder_, band, panel) : copy_in(frame, band, panel);
      }
      convolve(frame, band, panel);
    });
  }

 private:
  using Band = Patches::Band;

  /// The 1x1 convolution that makes the input.
  struct Feeder {
    Place weights;
    Panels panels;
    PlacedEpilogue epilogue;
    std::vector<int64_t> input_rows;
    std::vector<int64_t> patch_rows;
  };

  void copy_in(const Frame& frame, const Band& band, int64_t panel) const {
    const Image<float>& input = patches_.input();
    const float* from = frame.at(input_) + band.input_offset +
                        panels_.first_column(panel) / group_outputs_ * group_inputs_;
    if (group_outputs_ > 1) {
      routines_->spread_groups({{from, 0, 0, input.row_stride, input.pixel_stride},
                                band.inside,
                                panels_.columns_in(panel),
                                group_inputs_,
                                group_outputs_});
      return;
    }
    const MatrixCopy row{band.inside.width,        panels_.columns_in(panel),
                         input.pixel_stride,       1,
                         band.inside.pixel_stride, 1};
    for (int64_t y = 0; y < band.inside.height; ++y) {
      routines_->copy_matrix(from + y * input.row_stride, band.inside.at(y, 0), row);
    }
  }

  void feed(const Frame& frame, const Feeder& feeder, const Band& band, int64_t panel) const {
    const Panels& panels = feeder.panels;
    const auto weights = [&](int64_t index) {
      return std::span(frame.at(feeder.weights) + panels.offset(index),
                       panels.depth * panels.width(index));
    };
    const Run channels{0, panels.depth};
    multiply_and_activate(
        routines_->multiply,
        {.a = frame.at(input_) + band.input_offset,
         .a_rows = feeder.input_rows.data(),
         .runs = {&channels, 1},
         .b = weights(panel).data(),
         .c = {band.inside.data, feeder.patch_rows.data(), band.inputs(), panels.columns_in(panel)},
         .finish = feeder.epilogue.resolve(frame).from(panels.first_column(panel), 0),
         .upcoming = std::as_bytes(weights((panel + 1) % panels.count))});
  }

  void convolve(const Frame& frame, const Band& band, int64_t panel) const {
    const int64_t channel = panels_.first_column(panel);
    const int64_t offset = band.output_offset + channel;
    PanelProduct product = patches_.product_of(band);
    product.b = frame.at(weights_) + panels_.offset(panel);
    product.a_step = panels_.width(0);
    product.b_step = panels_.width(panel);
    product.c = {frame.at(output_) + offset, output_rows_.data(), band.outputs,
                 panels_.columns_in(panel)};
    product.c_is_cold = true;
    product.finish = epilogue_.resolve(frame).from(channel, offset);
    multiply_and_activate(routines_->multiply_by_column, product);
  }

  const Routines* routines_;
  int64_t group_inputs_;
  int64_t group_outputs_;
  Place input_;
  Place output_;
  Place weights_;
  Panels panels_;
  PlacedEpilogue epilogue_;
  Patches patches_;
  std::vector<int64_t> output_rows_;
  std::optional<Feeder> feeder_;
};

}  // namespace

bool is_depthwise(const Tensor& conv) {
  const kind::Conv* attributes = as_conv(conv);
  return attributes != nullptr && conv.rank() <= 4 && attributes->groups > 1 &&
         attributes->groups == conv.extent(1) && attributes->groups == input_of(conv).extent(1) &&
         (is<kind::QuantizedConv>(conv) ? suits_byte_depthwise(conv) : conv.dtype() == DType::f32);
}

// Past four inputs a group, the patch grows too large for the cache.
bool has_narrow_groups(const Tensor& conv, const Routines& routines) {
  if (!is<kind::Conv>(conv) || conv.rank() > 4 || as_conv(conv)->groups == 1) return false;
  const int64_t inputs = input_of(conv, 1).extent(1);
  const int64_t outputs = conv.extent(1) / as_conv(conv)->groups;
  return inputs <= std::min<int64_t>(outputs, 4) && outputs < routines.lanes &&
         routines.lanes % outputs == 0;
}

bool feeds_depthwise(const Graph& graph, const Routines& routines, const Group& first,
                     const Group& second) {
  const kind::Conv* pointwise = as_conv(first.anchor());
  if (pointwise == nullptr || !is_pointwise(*pointwise) || first.epilogue.residual ||
      !is_depthwise(second.anchor()) || input_of(first.anchor()).size() == 0 ||
      !same(input_of(second.anchor()), first.result()) ||
      graph.use_count(graph.index_of(first.result())) != 1) {
    return false;
  }
  return is<kind::Conv>(second.anchor()) ? is<kind::Conv>(first.anchor())
                                         : suits_byte_feeder(first, routines);
}

void lower_depthwise(PlanBuilder& builder, const Group& group, const Group* feeder) {
  Step step(builder);
  Kernel kernel = is<kind::Conv>(group.anchor()) ? Depthwise(builder, step, group, feeder)
                                                 : byte_depthwise(builder, step, group, feeder);
  const int64_t flops = flop_count(group.anchor()) + (feeder ? flop_count(feeder->anchor()) : 0);
  step.emit(feeder != nullptr ? "conv+depthwise" : "depthwise", flops, std::move(kernel));
}

}  // namespace tercel::cpu
