#include "backends/gpu/self_check.h"

#include <cmath>

#include "backends/gpu/backend.h"
#include "core/fail.h"
#include "reference/reference.h"
#include "tercel/functions.h"

namespace tercel::gpu {

// One kernel, to be quick: it has weights, transfers, barriers, a function and a ragged end.
void check_known_answers(Device& device) {
  constexpr int64_t rows = 3;
  constexpr int64_t columns = 2100;
  std::vector<float> values(rows * columns);
  for (size_t i = 0; i < values.size(); ++i) values[i] = static_cast<float>(i % 11);
  const Array input = Array::of<float>({rows, columns}, values);
  const Tensor weights = constant(Array::of<float>({rows, 1}, {1, -2, 3}));
  const Graph graph({sqrt(sum(data(input), {1}, true)) * weights});

  const Array output = Array::zeros(DType::f32, {rows, 1});
  make_gpu_backend(device, {})->compile(graph)->run({&input, 1}, {&output, 1}, {});
  const std::vector<double> expected = reference::evaluate(graph.outputs().front()).to_doubles();
  for (size_t i = 0; const double actual : output.to_doubles()) {
    if (!(std::abs(actual / expected[i] - 1) < 1e-5)) {
      fail(ErrorCode::no_device, "it failed its first check, with {} in place of {}", actual,
           expected[i]);
    }
    ++i;
  }
}

}  // namespace tercel::gpu
