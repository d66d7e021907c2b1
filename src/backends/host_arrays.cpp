#include "backends/host_arrays.h"

#include <algorithm>

namespace tercel {

bool holds_strings(const Graph& graph) {
  return std::ranges::find(graph.nodes(), DType::string, &Tensor::dtype) != graph.nodes().end();
}

bool run_on_host_copies(const Plan& plan, std::span<const Array> inputs,
                        std::span<const Array> outputs, std::span<double> kernel_seconds) {
  const auto is_remote = [](const Array& x) { return x.device_memory() != nullptr; };
  if (std::ranges::none_of(inputs, is_remote) && std::ranges::none_of(outputs, is_remote)) {
    return false;
  }
  std::vector<Array> host_inputs(inputs.size());
  std::vector<Array> host_outputs(outputs.size());
  std::ranges::transform(inputs, host_inputs.begin(), &Array::on_host);
  std::ranges::transform(outputs, host_outputs.begin(), [&](const Array& x) {
    return is_remote(x) ? Array::uninitialized(x.dtype(), x.shape()) : x;
  });
  plan.run(host_inputs, host_outputs, kernel_seconds);
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (is_remote(outputs[i])) outputs[i].assign(host_outputs[i]);
  }
  return true;
}

}  // namespace tercel
