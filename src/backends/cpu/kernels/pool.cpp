#include "backends/cpu/kernels/images.h"
#include "backends/cpu/kernels/kernels.h"
#include "backends/cpu/split.h"
#include "graph/labels.h"

namespace tercel::cpu {

void lower_pool(PlanBuilder& builder, const Group& group) {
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

}  // namespace tercel::cpu
