#include <algorithm>

#include "backends/cuda/libraries/cudnn.h"
#include "backends/cuda/libraries/lowering.h"
#include "backends/gpu/kernels/kernels.h"
#include "backends/gpu/source/expressions.h"
#include "backends/gpu/source/tail.h"
#include "graph/labels.h"

namespace tercel::cuda {
namespace {

using gpu::Precision;

/// Tensor cores take channels last, and cuDNN's other kernels mostly take them first.
Axes order_for(Precision precision, int rank) {
  return precision == Precision::native ? axis_range(0, rank) : channels_last(rank);
}

/// cuDNN wants at least two spatial axes, so a line becomes an image of one row.
Convolution convolution_of(const Tensor& x, Precision precision) {
  const bool is_line = x.rank() == 3;
  const auto layout = [&](Shape shape) {
    if (is_line) shape.insert(2, 1);
    return Layout::dense(shape, order_for(precision, shape.size()));
  };
  const Tensor& image = input_of(x, 0);
  Window window = as<kind::Conv>(x)->window;
  // Few engines take uneven padding. Often the difference is in what no window reaches.
  for (int axis = 2; WindowAxis& along : window) {
    const int64_t slack = image.extent(axis) + 2 * along.pad_before - along.reach();
    if (slack >= 0 && slack / along.stride + 1 == x.extent(axis))
      along.pad_after = along.pad_before;
    ++axis;
  }
  if (is_line) window.insert(0, {});
  return {storage_type(precision),
          layout(image.shape()),
          layout(input_of(x, 1).shape()),
          layout(x.shape()),
          window,
          precision != Precision::native};
}

/// One kernel widens what cuDNN has stored in 16 bits, and takes it through the tail.
void finish_from_narrow(gpu::PlanBuilder& builder, const Group& group, const View& narrow) {
  const View result = builder.result_near(group.result(), narrow.layout.order());
  const Axes order = result.layout.order();
  gpu::Step step(builder);
  step.read(narrow, "narrow");
  step.define("offset", step.offset(narrow.layout.permuted(order), "i"));
  const std::string value = gpu::converted(narrow.dtype, DType::f32, "narrow[$offset]");
  step.launch_each("elementwise", 0, group.result().size(),
                   gpu::store_through_tail(step, group, result, {{order, "i"}}, value));
}

bool lower_at(Precision precision, Cudnn& library, gpu::PlanBuilder& builder, const Group& group) {
  const Tensor& x = group.anchor();
  const std::shared_ptr<Engine> engine = library.choose(convolution_of(x, precision));
  if (!engine) return false;
  const DType dtype = storage_type(precision);
  const Axes order = order_for(precision, x.rank());
  const View image = packed(builder, builder.view(input_of(x, 0)), dtype, order);
  const View weights = packed(builder, builder.view(input_of(x, 1)), dtype, order);
  const View y = dtype == DType::f32 ? builder.result(x, order)
                                     : builder.temporary(dtype, Layout::dense(x.shape(), order));

  gpu::Step step(builder);
  const std::array places{step.place(image, false), step.place(weights, false),
                          step.place(y, true)};
  const Workspace workspace(step, engine->workspace_bytes);
  step.call("cudnn", flop_count(x), {[=, &library](gpu::Frame& frame) {
              const auto at = [&](int index) { return pointer_at(frame, places[index]); };
              library.enqueue(*engine, {at(0), at(1), at(2)}, workspace.in(frame),
                              stream_of(frame));
            }});
  if (dtype == DType::f32) {
    gpu::lower_rest(builder, group);
  } else {
    finish_from_narrow(builder, group, y);
  }
  return true;
}

}  // namespace

bool suits_cudnn(const Tensor& conv) {
  const auto& [window, groups] = *as<kind::Conv>(conv);
  const Tensor& weights = input_of(conv, 1);
  // A depthwise layer is bound by memory, and the generated kernel does its tail in the same pass.
  const bool is_depthwise = groups > 1 && weights.extent(1) == 1;
  const bool is_huge = std::max({conv.size(), input_of(conv, 0).size(), weights.size()}) >= 1 << 30;
  const auto touches_image = [](const WindowAxis& axis) {
    return std::max(axis.pad_before, axis.pad_after) < axis.reach();
  };
  return !is_depthwise && !is_huge && !window.empty() && window.size() <= 3 &&
         std::ranges::all_of(window, touches_image);
}

// Tensor cores read 16 bytes of channels at a time. For other layers, such as a network's first,
// TF32 stands in, which is at least as exact as either 16-bit type.
bool lower_conv(Cudnn& library, gpu::PlanBuilder& builder, const Group& group) {
  const Precision precision = builder.target().options.precision;
  if (storage_type(precision) == DType::f32) return lower_at(precision, library, builder, group);
  const Tensor& weights = input_of(group.anchor(), 1);
  const bool gains = weights.extent(0) % 8 == 0 && weights.extent(1) % 8 == 0;
  return (gains && lower_at(precision, library, builder, group)) ||
         lower_at(Precision::tf32, library, builder, group);
}

}  // namespace tercel::cuda
