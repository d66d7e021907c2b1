#include <cmath>
#include <cstring>

#include "backends/cpu/kernels/images.h"
#include "backends/cpu/kernels/kernels.h"
#include "backends/cpu/kernels/merges.h"
#include "graph/labels.h"

namespace tercel::cpu {
namespace {

/// Pools one axis of a tensor that is dense in `order`.
void emit_axis_pool(PlanBuilder& builder, const Reducer& reduce, const View& from, const View& to,
                    const Axes& order, int axis, const WindowAxis& window, const Array& nothing) {
  const Shape inside = permuted(from.layout.shape, order);
  const auto position = static_cast<int>(std::ranges::find(order, axis) - order.begin());
  const int64_t inner = element_count(inside.range(position + 1, inside.size()));
  const int64_t extent = inside[position];
  const int64_t places = to.layout.shape[axis];
  const int64_t rows = element_count(to.layout.shape) / inner;
  const int64_t bytes = size_of(to.dtype);
  const Split split(builder.threads(), rows, 20 + window.size * inner / 4);
  Step step(builder);
  const Place input = step.read(from);
  const Place output = step.write(to);
  step.emit("pool", rows * inner * window.size, [=](const Frame& frame) {
    split.run([&](Range part, int) {
      for (int64_t row = part.first; row < part.last; ++row) {
        int64_t first = row % places * window.stride - window.pad_before;
        const int64_t end = std::min(first + window.reach(), extent);
        if (first < 0) first += round_up(-first, window.dilation);
        std::byte* result = frame.at<std::byte>(output) + row * inner * bytes;
        if (first < end) {
          reduce({frame.at<std::byte>(input) + (row / places * extent + first) * inner * bytes,
                  ceil_div(end - first, window.dilation), inner * window.dilation, inner, result});
        } else {
          for (int64_t i = 0; i < inner; ++i)
            std::memcpy(result + i * bytes, nothing.data(), bytes);
        }
      }
    });
  });
}

/// Sums and maxima can be taken one axis at a time, which serves any type and any number of axes.
void lower_axis_by_axis(PlanBuilder& builder, const Tensor& x) {
  const auto& [function, window] = *as<kind::Pool>(x);
  const bool takes_maximum = function == kind::Pool::Function::max;
  const Reducer reduce(x.dtype(), takes_maximum ? ReduceFunction::max : ReduceFunction::sum,
                       builder.routines());
  const Array nothing = Array::scalar(x.dtype(), takes_maximum ? -HUGE_VAL : 0);
  View view = builder.view(input_of(x));
  Axes order = view.layout.order();
  for (int axis = 2; axis < x.rank(); ++axis) {
    // The innermost axis gives no rows to work along, so another takes its place.
    if (order.back() == axis) order = with_innermost(order, {x.extent(1) >= 8 ? 1 : axis - 1});
    const View from = builder.dense(view, order);
    Shape shape = from.layout.shape;
    shape[axis] = x.extent(axis);
    view = builder.temporary(x.dtype(), Layout::dense(shape, order));
    emit_axis_pool(builder, reduce, from, view, order, axis, window[axis - 2], nothing);
  }
  builder.bind(x, view);
}

void lower_planar(PlanBuilder& builder, const Group& group) {
  const Tensor& x = group.result();
  const View from = with_channels_last(builder, input_of(x));
  const View to = image_result(builder, group);
  Step step(builder);
  const PlacedImages input(step.read(from), from.layout);
  const PlacedImages output(step.write(to), to.layout);
  const int64_t height = output.geometry().height;
  const int64_t rows = x.extent(0) * height;
  const Split split(builder.threads(), rows, flop_count(x) / rows / 4 + 1);
  const std::array window = planar(as<kind::Pool>(x)->window);
  const bool takes_maximum = as<kind::Pool>(x)->function == kind::Pool::Function::max;
  step.emit(
      "pool", flop_count(x),
      [=, channels = x.extent(1), pool = builder.routines().pool](const Frame& frame) {
        split.run([&](Range part, int) {
          for (int64_t row = part.first; row < part.last; ++row) {
            pool({input.at<const float>(frame, row / height), output.at<float>(frame, row / height),
                  row % height, channels, window.data(), takes_maximum});
          }
        });
      });
}

}  // namespace

void lower_pool(PlanBuilder& builder, const Group& group) {
  const Tensor& x = group.result();
  if (x.dtype() == DType::f32 && x.rank() <= 4) {
    lower_planar(builder, group);
  } else {
    lower_axis_by_axis(builder, x);
  }
}

}  // namespace tercel::cpu
