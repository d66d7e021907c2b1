#include <algorithm>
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

/// Images and volumes whose channels lie apart, as those of a model's input do, are pooled as they
/// lie.
void lower_planes(PlanBuilder& builder, const Tensor& x) {
  kind::Pool pool = *as<kind::Pool>(x);
  Shape shape = input_of(x).shape();
  Shape pooled = x.shape();
  while (shape.size() < 5) {
    pool.window.insert(0, WindowAxis());
    shape.insert(2, 1);
    pooled.insert(2, 1);
  }
  const WindowAxis& across = pool.window[2];
  const Routines* routines = &builder.routines();
  const int64_t planes = element_count(pooled.range(0, 3));
  const Split split(builder.threads(), planes, flop_count(x) / planes / 4 + 1);
  const PoolPlane first{
      .extents = {shape[2], shape[3], shape[4]},
      .takes_maximum = pool.function == kind::Pool::Function::max,
      .output = {nullptr, pooled[3], pooled[4], pooled[4], 1},
      .line_stride = round_up(across.pad_before + shape[4] + across.pad_after + 2 * routines->lanes,
                              routines->lanes)};
  Step step(builder);
  const Place input = step.read(builder.row_major(builder.view(input_of(x))));
  const Place output = step.write(builder.result(x, axis_range(0, x.rank())));
  const Scratch lines = step.scratch(pooled[3] * first.line_stride, split.workers);
  step.emit("pool", flop_count(x),
            [=, depth = pooled[2], volume = element_count(shape.range(2, 5))](const Frame& frame) {
              split.run([&](Range part, int worker) {
                PoolPlane plane = first;
                plane.window = pool.window.data();
                plane.lines = frame.at(lines, worker);
                for (int64_t i = part.first; i < part.last; ++i) {
                  plane.input = frame.at(input) + i / depth * volume;
                  plane.z = i % depth;
                  plane.output.data =
                      frame.at(output) + i * plane.output.height * plane.output.width;
                  routines->pool_plane(plane);
                }
              });
            });
}

void lower_images(PlanBuilder& builder, const Group& group) {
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
  const Window& window = as<kind::Pool>(x)->window;
  const Layout& input = builder.view(input_of(x)).layout;
  const bool is_planar = input.order().back() == x.rank() - 1 && window.back().stride <= 2 &&
                         (x.rank() == 5 || x.extent(-1) >= builder.routines().lanes);
  // Past this, two passes beat one over the whole window.
  const auto is_wide = [](const WindowAxis& axis) { return axis.size >= 7 * axis.stride; };
  const bool is_large = x.rank() == 4 && std::ranges::all_of(window, is_wide) && x.extent(-1) > 1;
  if (x.dtype() == DType::f32 && x.rank() <= 5 && is_planar) {
    lower_planes(builder, x);
  } else if (x.dtype() == DType::f32 && x.rank() <= 4 && !is_large) {
    lower_images(builder, group);
  } else {
    lower_axis_by_axis(builder, x);
  }
}

// Windows may overlap, so a thread has whole images.
void lower_unpool(PlanBuilder& builder, const Group& group) {
  const Tensor& x = group.result();
  const View from = with_channels_last(builder, input_of(x));
  const View pooled = with_channels_last(builder, input_of(x, 1));
  const View to = builder.result(x, channels_last(x.rank()));
  Step step(builder);
  const PlacedImages input(step.read(from), from.layout);
  const PlacedImages values(step.read(pooled), pooled.layout);
  const PlacedImages output(step.write(to), to.layout);
  const int64_t channels = x.extent(1);
  const Split split(builder.threads(), x.extent(0), x.size() / x.extent(0) / 2 + 1);
  const std::array window = planar(as<kind::Unpool>(x)->window);
  step.emit("unpool", x.size(), [=, unpool = builder.routines().unpool](const Frame& frame) {
    split.run([&](Range images, int) {
      for (int64_t image = images.first; image < images.last; ++image) {
        const Image<float> sums = output.at<float>(frame, image);
        // Rows are cleared just ahead of their use, so that they stay in the cache.
        int64_t cleared = 0;
        const auto clear_before = [&](int64_t end) {
          for (; cleared < std::min(end, sums.height); ++cleared) {
            std::fill_n(sums.at(cleared, 0), sums.width * channels, 0.0F);
          }
        };
        for (int64_t y = 0; y < values.geometry().height; ++y) {
          clear_before(y * window[0].stride + window[0].reach());
          unpool({input.at<const float>(frame, image), values.at<float>(frame, image), y, channels,
                  window.data(), true},
                 sums);
        }
        clear_before(sums.height);
      }
    });
  });
}

}  // namespace tercel::cpu
