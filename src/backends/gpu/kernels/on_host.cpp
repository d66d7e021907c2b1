// A group that has no kernel runs as a plan of its own on the CPU.

#include <algorithm>

#include "backends/gpu/kernels/kernels.h"
#include "backends/gpu/step.h"
#include "backends/piece.h"
#include "graph/labels.h"

namespace tercel::gpu {
namespace {

void emit_download(PlanBuilder& builder, std::span<const int> sources) {
  std::vector<View> views;
  for (const int source : sources)
    views.push_back(builder.row_major(builder.view(builder.graph().nodes()[source])));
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
  const std::vector<Tensor>& nodes = builder.graph().nodes();
  const Piece piece = cut_piece(builder.graph(), {&x, 1}, [&](int index) {
    return std::ranges::none_of(group.nodes, std::bind_front(same, nodes[index]));
  });
  emit_download(builder, piece.sources);

  const std::shared_ptr<const Plan> plan = builder.target().host->compile(piece.graph);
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
