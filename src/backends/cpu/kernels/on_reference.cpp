#include "backends/cpu/kernels/kernels.h"
#include "graph/labels.h"
#include "reference/reference.h"

namespace tercel::cpu {

void lower_on_reference(PlanBuilder& builder, const Group& group) {
  for (const Tensor& x : group.nodes) {
    Step step(builder);
    std::vector<Place> places;
    std::vector<Tensor> stand_ins;  // so that the plan does not keep the graph alive
    for (const Tensor& input : inputs_of(x)) {
      places.push_back(step.read(builder.row_major(builder.view(input))));
      stand_ins.push_back(placeholder(input.dtype(), input.shape()));
    }
    const Place result = step.write(builder.result(x, axis_range(0, x.rank())));
    const Tensor node = with_inputs(x, std::move(stand_ins));
    const auto* custom = as<kind::Custom>(node);
    const int threads = builder.threads();
    step.emit(custom != nullptr ? "custom" : "reference", flop_count(x), [=](const Frame& frame) {
      const auto array_at = [&](const Place& place, const Tensor& like) {
        return Array::borrow(like.dtype(), like.shape(), frame.at<void>(place));
      };
      std::vector<Array> operands;
      operands.reserve(places.size());
      for (size_t i = 0; i < places.size(); ++i) {
        operands.push_back(array_at(places[i], input_of(node, i)));
      }
      if (custom != nullptr) {
        custom->kernel->compute(operands, array_at(result, node), threads);
      } else {
        reference::compute(node, operands, array_at(result, node));
      }
    });
  }
}

}  // namespace tercel::cpu
