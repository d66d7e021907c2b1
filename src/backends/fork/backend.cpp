#include "backends/fork/backend.h"

#include <algorithm>

#include "backends/draft.h"
#include "backends/fork/contest.h"
#include "backends/fork/relay.h"
#include "backends/gpu/kernels/custom.h"
#include "backends/host_arrays.h"
#include "backends/piece.h"
#include "core/text.h"
#include "graph/custom.h"
#include "passes/widen.h"

namespace tercel::forking {
namespace {

/// As `Graph::structure`, but without what differs from one process to the next.
Fingerprint work_of(const Graph& graph) {
  Fingerprinter work;
  for (const Tensor& x : graph.nodes()) {
    work.add(is_constant(x)).add(x.dtype()).add(x.shape());
    if (const auto* custom = as<kind::Custom>(x)) {
      work.add(custom->kernel->name).add(custom->kernel->opencl).add(custom->kernel->cuda);
    } else if (!is<kind::Input, kind::Constant>(x)) {
      add_kind(work, x.node().kind);
    }
    for (const Tensor& operand : inputs_of(x)) work.add(graph.index_of(operand));
  }
  return work.finish();
}

/// The graph is rewritten once, as a whole, and not again in pieces.
gpu::GpuOptions without_rewrites(gpu::GpuOptions options) {
  options.host.rewrites = {.most_rewrites = 0};
  return options;
}

class ForkBackend final : public Backend {
 public:
  ForkBackend(gpu::Device& device, const gpu::GpuOptions& options, bool inputs_on_device)
      : device_(device),
        options_(options),
        inputs_on_device_(inputs_on_device),
        cpu_(make_cpu_backend(without_rewrites(options).host)),
        gpu_(gpu::make_gpu_backend(device, without_rewrites(options))) {
    if (!options.host.fuses) options_.host.rewrites.most_rewrites = 0;
  }

  std::shared_ptr<const Plan> compile(const Graph& given) const override {
    const Graph graph = optimize(widen_narrow_floats(given), options_.host.rewrites);
    if (holds_strings(graph)) return cpu_->compile(graph);

    std::vector<bool> lies_on_device(graph.size(), inputs_on_device_);
    std::vector<Leg> legs;
    Choice last{};
    for (const Group& group : make_schedule(graph, Folding::all, options_.host.fuses).groups) {
      if (is_constant(group.result()) || is_view(group.result())) continue;
      const Choice choice = choose(graph, group, lies_on_device);
      if (legs.empty() || choice.trial || last.trial || choice.on_device != last.on_device) {
        legs.push_back(leg_for(choice));
      }
      last = choice;
      std::ranges::copy(group.nodes, std::back_inserter(legs.back().nodes));
      lies_on_device[graph.index_of(group.result())] = legs.back().memory != nullptr;
    }
    if (legs.empty()) legs.push_back(leg_for({inputs_on_device_}));
    return make_relay(graph, legs);
  }

 private:
  struct Choice {
    bool on_device;
    /// If real runs have yet to decide. Its result then stays where its operands are.
    std::optional<Measurement> trial;
  };

  Choice choose(const Graph& graph, const Group& group, const std::vector<bool>& on_device) const {
    const Piece piece = cut_piece(graph, {&group.result(), 1}, [&](int index) {
      const Tensor& x = graph.nodes()[index];
      return !is_view(x) && std::ranges::none_of(group.nodes, std::bind_front(same, x));
    });
    int64_t surplus = 0;  // of bytes on the device
    for (const int source : piece.sources) {
      surplus += (on_device[source] ? 1 : -1) * byte_size(graph.nodes()[source]);
    }
    const bool starts_on_device = surplus > 0;
    const auto* custom = as<kind::Custom>(group.anchor());
    if (custom != nullptr && !gpu::runs_on(device_.traits(), *custom->kernel)) return {false};
    if (group.result().size() == 0) return {starts_on_device};

    const CpuOptions& host = options_.host;
    const Measurement subject{
        fingerprint_of(work_of(piece.graph), starts_on_device, device_.name(), options_.precision,
                       host.threads, host.instruction_set),
        {device_.name(), printable(label_of(group)), starts_on_device}};
    if (const std::optional<ForkEntry> known = look_up(subject.key)) return {known->device_wins()};
    if (custom != nullptr) return {starts_on_device, subject};
    return {rehearse(contest_of(subject, piece.graph), piece.graph,
                     starts_on_device ? &device_ : nullptr)
                .device_wins()};
  }

  Contest contest_of(const Measurement& subject, const Graph& graph) const {
    return {subject, cpu_->compile(graph), gpu_->compile(graph)};
  }

  Leg leg_for(const Choice& choice) const {
    const auto compile = [this, choice](const Graph& graph) {
      if (choice.trial) return make_trial(contest_of(*choice.trial, graph), graph);
      return (choice.on_device ? gpu_ : cpu_)->compile(graph);
    };
    return {.memory = choice.on_device ? nearest_memory(&device_) : nullptr, .compile = compile};
  }

  gpu::Device& device_;
  gpu::GpuOptions options_;
  bool inputs_on_device_;
  std::shared_ptr<const Backend> cpu_;
  std::shared_ptr<const Backend> gpu_;
};

}  // namespace

std::shared_ptr<const Backend> make_backend(gpu::Device& device, const gpu::GpuOptions& options,
                                            bool inputs_on_device) {
  return std::make_shared<ForkBackend>(device, options, inputs_on_device);
}

}  // namespace tercel::forking
