#include "tensor/backends.h"

#include <algorithm>
#include <map>
#include <mutex>

#include "backends/fork/backend.h"
#include "backends/fork/relay.h"
#include "backends/fork/table.h"
#include "core/fork_delay.h"
#include "graph/custom.h"
#include "graph/labels.h"
#include "tensor/cpu_device.h"
#include "tensor/thread_state.h"

namespace tercel {
namespace {

/// Whether one core does `x` in some 20 microseconds. A model's weights stay in each core's cache,
/// but these operands are new at each run, and moving them costs what a second core would save.
bool is_slight(const Tensor& x) { return x.size() <= 32768 && flop_count(x) <= 2'500'000; }

// What is made here is never destroyed, since other threads may still use it when main() returns.
const Backend& backend_for(DeviceNumber device, const Modes& modes, bool is_serial) {
  using Key = std::tuple<DeviceNumber, bool, bool, bool, bool>;
  static auto* const backends = new std::map<Key, std::shared_ptr<const Backend>>;
  static auto* const mutex = new std::mutex;
  const bool forks = modes.fork && device != 0;
  const std::scoped_lock lock(*mutex);
  auto& backend = (*backends)[{device, modes.fuse, modes.share_buffers, forks, is_serial}];
  if (backend) return *backend;
  CpuOptions options = default_cpu_options();
  if (is_serial) options.threads = 1;
  options.fuses = modes.fuse;
  options.shares_buffers = modes.share_buffers;
  if (device == 0) {
    backend = make_cpu_backend(options);
  } else if (forks) {
    backend = forking::make_backend(*gpu_numbered(device), {options}, true);
  } else {
    backend = gpu::make_gpu_backend(*gpu_numbered(device), {options});
  }
  return *backend;
}

std::shared_ptr<const Plan> compile_on(DeviceNumber device, const Graph& graph,
                                       const Modes& modes) {
  return backend_for(device, modes, std::ranges::all_of(graph.nodes(), is_slight)).compile(graph);
}

Graph without_marks(const Graph& graph) {
  return transform(graph, [](const Tensor& x, int /*index*/) {
    const auto* custom = as<kind::Custom>(x);
    return custom != nullptr && !custom->kernel->compute ? input_of(x) : x;
  });
}

/// A leg's place in the order, and its device.
using Turn = std::pair<int, DeviceNumber>;

/// Each node goes in the earliest leg that it can, so there are few.
std::map<Turn, std::vector<Tensor>> nodes_by_turn(const Graph& graph, const Placing& placing) {
  std::map<Turn, std::vector<Tensor>> legs;
  std::vector<std::optional<Turn>> turns(graph.size());
  for (int index = 0; index < graph.size(); ++index) {
    const Tensor& x = graph.nodes()[index];
    if (is_constant(x) || is<kind::Input>(x)) continue;
    const auto placed = placing.devices.find(identity_of(x));
    if (placed == placing.devices.end()) {
      turns[index] = turns[graph.index_of(input_of(x))];
      continue;
    }
    Turn turn{0, placed->second};
    for (const Tensor& operand : inputs_of(x)) {
      const std::optional<Turn>& before = turns[graph.index_of(operand)];
      if (before)
        turn.first = std::max(turn.first, before->first + (before->second == turn.second ? 0 : 1));
    }
    turns[index] = turn;
    legs[turn].push_back(x);
  }
  if (legs.empty()) legs[{0, placing.of_outputs}];
  return legs;
}

}  // namespace

Tensor mark_move(const Tensor& x, DeviceNumber device) {
  const CustomKernel mark{"move", fingerprint_of(std::string_view("move"), device)};
  return apply_kernel(std::make_shared<const CustomKernel>(mark), {x}, x.dtype(), x.shape());
}

std::shared_ptr<const Plan> compile_tensors(const Graph& graph, const Placing& placing,
                                            const Modes& modes) {
  const ForkDelay delay;
  ++this_thread.stats.plans_made;
  if (!placing.involves_gpu) return compile_on(0, graph, modes);
  std::vector<Leg> legs;
  int last_device = -1;
  for (auto& [turn, nodes] : nodes_by_turn(graph, placing)) {
    if (std::exchange(last_device, turn.second) == turn.second) {
      std::ranges::move(nodes, std::back_inserter(legs.back().nodes));
      continue;
    }
    const auto compile = [&modes, device = turn.second](const Graph& piece) {
      return compile_on(device, without_marks(piece), modes);
    };
    legs.push_back({std::move(nodes), nearest_memory(gpu_numbered(turn.second)), compile});
  }
  return make_relay(graph, legs);
}

uint64_t planning_key(const Modes& modes) {
  return (modes.fork ? 4 * forking::revision() : 0) + (modes.fuse ? 2 : 0) +
         (modes.share_buffers ? 1 : 0);
}

}  // namespace tercel
