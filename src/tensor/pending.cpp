#include "tensor/pending.h"

#include <algorithm>

#include "graph/tracking.h"
#include "tensor/clock.h"
#include "tensor/settle.h"
#include "tensor/thread_state.h"

namespace tercel {
namespace {

// In ticks. A graph is looked at when it has the first age and is at the same place in its loop as
// the last was, so that the loop's pieces share a plan, and at the second age in any case.
constexpr uint64_t ripe_age = 8192;
constexpr uint64_t overdue_age = 10240;
// One that turns out smaller than this stays pending.
constexpr uint64_t least_cost = 4096;
constexpr uint64_t longest_descent = 1024;

uint64_t pending_since(const Tensor& x) {
  return life_of(x).pending_since.load(std::memory_order_relaxed);
}

/// What the result of an operation adds to its plan's arena. It counts for a quarter, since a pass
/// that is cut loses its gradient.
uint64_t arena_ticks(const Tensor& x) {
  return this_thread.modes.share_buffers ? 0 : ticks_for(byte_size(x)) / 4;
}

/// In ticks: its operations, and the elements that would go with them but for the largest, which
/// may well be one pass's input.
uint64_t cost_of(const Walk& walk) {
  uint64_t total = 0;
  uint64_t largest = 0;
  for (int position = 0; position < walk.size(); ++position) {
    const Tensor& x = walk.tensor(position);
    if (is_constant(x)) continue;
    const uint64_t pinned = walk[position].held ? 0 : ticks_for(byte_size(x));
    const uint64_t bulk = walk.is_input(position) ? pinned : arena_ticks(x);
    total += 1 + bulk;
    largest = std::max(largest, bulk);
  }
  return total - largest;
}

/// Computes `x`, or first the gradients that it depends on, since it may be half way through the
/// pass that the next gradient needs. Returns whether it computed anything.
bool shorten(const Tensor& x) {
  std::vector<Tensor> due;
  {
    const Walk walk({&x, 1});
    const uint64_t cost = cost_of(walk);
    const uint64_t since = read_clock() - cost;
    for (int position = 0; position < walk.size(); ++position) {
      const Tensor& one = walk.tensor(position);
      uint64_t old = pending_since(one);
      if (old == 0) continue;
      if (cost < least_cost) life_of(one).pending_since.compare_exchange_strong(old, since);
      if (life_of(one).is_gradient && !walk.is_input(position)) due.push_back(one);
    }
    if (cost < least_cost) return false;
  }
  if (due.empty()) {
    compute(x);
  } else {
    // Through nodes of their own, since computing just the gradients would keep their history.
    std::ranges::transform(due, due.begin(), [](const Tensor& gradient) {
      const Deferral deferral;
      return alias(gradient);
    });
    compute(due);
    due.clear();
    shorten(x);
  }
  return true;
}

Fingerprint place_in_loop(const Tensor& x) {
  const GraphLock lock;
  Fingerprinter place;
  add_kind(place.add(x.shape()), x.node().kind);
  for (const Tensor& operand : inputs_of(x)) place.add(operand.node().kind.index());
  return place.finish();
}

void bound_age(const Tensor& x, uint64_t now) {
  thread_local Fingerprint last_cut;
  const uint64_t since = pending_since(x);
  if (since == 0 || now < since + ripe_age) return;
  const Fingerprint place = place_in_loop(x);
  if ((place == last_cut || now >= since + overdue_age) && shorten(x)) last_cut = place;
}

void begin_life(const Tensor& x) {
  const Node& node = x.node();
  const Modes& modes = this_thread.modes;
  Life& life = node.life;
  life.born = advance_clock(1 + (node.inputs.empty() ? ticks_for(byte_size(x)) : arena_ticks(x)));
  life.recorded = modes.record;
  inherit_device(x);
  if (node.constant || life.unbound || node.inputs.empty() || share_slice(x)) return;

  uint64_t since = life.born;
  for (const Tensor& operand : node.inputs) {
    if (const uint64_t operand_since = pending_since(operand); operand_since != 0) {
      since = std::min(since, operand_since);
      life.after_gradient |= life_of(operand).after_gradient;
    }
  }
  life.pending_since.store(since, std::memory_order_relaxed);
  if (modes.eager || life.born >= since + ripe_age) compute_if_due({&x, 1});
}

[[maybe_unused]] const bool installed = (on_tracked_node = begin_life) != nullptr;

}  // namespace

Modes modes() { return this_thread.modes; }
void set_modes(const Modes& modes) { this_thread.modes = modes; }
TensorStats tensor_stats() { return this_thread.stats; }

Tensor make_leaf(Array array) {
  const DType dtype = array.dtype();
  const Shape shape = array.shape();
  const DeviceNumber device = is_on_gpu(array) ? number_of(holder_of(array)) : 0;
  Tensor leaf =
      make_tracked(kind::Input{Fingerprint::unique(), std::move(array)}, {}, dtype, shape);
  life_of(leaf).device = device;
  return leaf;
}

Tensor make_leaf(DType dtype, const Shape& shape, DeviceNumber device) {
  Tensor leaf = make_tracked(kind::Input{Fingerprint::unique()}, {}, dtype, shape);
  life_of(leaf).device = device;
  return leaf;
}

void compute_if_due(std::span<const Tensor> tensors) {
  if (Deferral::is_active()) return;
  const auto is_pending = [](const Tensor& x) { return x && pending_since(x) != 0; };
  if (!this_thread.modes.eager) {
    for (const Tensor& x : tensors) {
      if (x) bound_age(x, read_clock());
    }
  } else if (std::ranges::all_of(tensors, is_pending)) {
    compute(tensors);
  } else {
    std::vector<Tensor> pending;
    std::ranges::copy_if(tensors, std::back_inserter(pending), is_pending);
    compute(pending);
  }
}

Tensor when_due(Tensor x) {
  compute_if_due({&x, 1});
  return x;
}

void end_earlier_steps(std::span<const Tensor> sources) {
  if (Deferral::is_active()) return;
  std::vector<Tensor> stepped;
  bool is_long = false;
  for (const Tensor& source : sources) {
    const uint64_t since = pending_since(source);
    if (since == 0 || !life_of(source).after_gradient) continue;
    stepped.push_back(source);
    is_long |= life_of(source).born > since + longest_descent;
  }
  if (is_long) compute(stepped);
}

}  // namespace tercel
