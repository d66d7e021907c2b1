#include "backends/cpu/kernels/kernels.h"
#include "backends/cpu/split.h"
#include "reference/philox.h"

namespace tercel::cpu {

void lower_random_bits(PlanBuilder& builder, const Group& group) {
  const Tensor& x = group.result();
  Step step(builder);
  const Place key = step.read(builder.row_major(builder.view(input_of(x))));
  const Place result = step.write(builder.result(x, axis_range(0, x.rank())));
  constexpr int64_t piece = 64;  // whole vectors of blocks, on every instruction set
  const Split split(builder.threads(), ceil_div(x.size(), piece), piece);
  step.emit("random", 0,
            [=, size = x.size(), fill = builder.routines().random_words](const Frame& frame) {
              const uint64_t* name = frame.at<uint64_t>(key);
              split.run([&](Range pieces, int) {
                const int64_t first = pieces.first * piece;
                fill({name[0], name[1]}, first / philox::block_words,
                     frame.at<uint32_t>(result) + first,
                     std::min(pieces.last * piece, size) - first);
              });
            });
}

}  // namespace tercel::cpu
