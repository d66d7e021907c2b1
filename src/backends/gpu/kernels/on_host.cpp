// A group that has no kernel runs as a plan of its own on the CPU.

#include <unordered_map>

#include "backends/gpu/kernels/kernels.h"
#include "backends/gpu/source/tail.h"
#include "graph/labels.h"

namespace tercel::gpu {
namespace {

/// The group by itself. Its inputs stand for the operands that are not constant, in order.
Graph graph_of(const Group& group, std::span<const Tensor> operands) {
  std::unordered_map<Fingerprint, Tensor> copies;
  std::vector<Tensor> inputs;
  for (const Tensor& x : operands) {
    copies[identity_of(x)] = inputs.emplace_back(placeholder(x.dtype(), x.shape()));
  }
  for (const Tensor& x : group.nodes) {
    std::vector<Tensor> own = inputs_of(x);
    for (Tensor& operand : own) {
      if (const auto found = copies.find(identity_of(operand)); found != copies.end()) {
        operand = found->second;
      }
    }
    copies[identity_of(x)] = with_inputs(x, std::move(own));
  }
  return {std::move(inputs), {copies.at(identity_of(group.result()))}};
}

void emit_download(PlanBuilder& builder, std::span<const Tensor> operands) {
  std::vector<View> views;
  for (const Tensor& x : operands) views.push_back(builder.row_major(builder.view(x)));
  Step step(builder);
  std::vector<Place> places;
  places.reserve(views.size());
  for (const View& view : views) {
    places.push_back(element_count(view.layout.shape) > 0 ? step.place(view, false) : Place());
  }
  const auto download = [=](Frame& frame) {
    frame.staged.clear();
    for (size_t i = 0; i < views.size(); ++i) {
      frame.staged.push_back(Array::uninitialized(views[i].dtype, views[i].layout.shape));
      if (frame.staged[i].size() > 0)
        frame.queue.read(frame.at(places[i]), frame.staged[i].bytes());
    }
    frame.queue.finish();
  };
  step.call("download", 0, {download, true});
}

}  // namespace

void lower_on_host(PlanBuilder& builder, const Group& group) {
  const Tensor& x = group.result();
  std::vector<Tensor> operands = operands_of(group.nodes);
  std::erase_if(operands, is_constant);
  emit_download(builder, operands);

  const std::shared_ptr<const Plan> plan =
      builder.target().host->compile(graph_of(group, operands));
  const auto compute = [plan, dtype = x.dtype(), shape = x.shape()](Frame& frame) {
    const Array result = Array::uninitialized(dtype, shape);
    plan->run(frame.staged, {&result, 1}, {});
    frame.staged = {result};
  };
  KernelReport& on_host = Step(builder).call("host", flop_count(group.anchor()), {compute, true});
  on_host.device = "cpu";
  on_host.reads_kernels = {builder.kernel_count() - 2};

  Step step(builder);
  const Place result = step.place(builder.result(x, axis_range(0, x.rank())), true);
  const auto upload = [result](Frame& frame) {
    frame.queue.write(frame.at(result), frame.staged.front().bytes());
    frame.queue.finish();
  };
  KernelReport& back = step.call("upload", 0, {upload, true});
  back.reads_kernels = {builder.kernel_count() - 2};
}

}  // namespace tercel::gpu
