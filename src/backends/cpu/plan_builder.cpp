#include "backends/cpu/plan_builder.h"

#include <algorithm>

#include "backends/cpu/folding.h"
#include "backends/cpu/kernels/copy.h"

namespace tercel::cpu {

PlanBuilder::PlanBuilder(const Graph& graph, const Schedule& schedule, const Target& target)
    : Draft(graph, schedule, *target.routines),
      target_(target),
      joins_(find_joins(graph, schedule)) {}

void PlanBuilder::copy(const View& from, const View& to) { emit_copy(*this, from, to); }

View PlanBuilder::joined_result(const Tensor& x) {
  const Axes order = channels_last(x.rank());
  const std::optional<Join>& join = joins_[graph().index_of(x)];
  if (!join) return result(x, order);
  const auto [entry, is_new] = wholes_.try_emplace(join->whole);
  View& whole = entry->second;
  if (is_new)
    whole = temporary(x.dtype(), Layout::dense(graph().nodes()[join->whole].shape(), order));
  bind(x, whole.with(whole.layout.sliced(1, join->first_channel, x.extent(1))));
  return view(x);
}

bool PlanBuilder::has_joined_parts(const Tensor& x) const {
  const std::optional<Join>& join = joins_[graph().index_of(x)];
  return join && wholes_.contains(join->whole) && as<kind::Concat>(x)->axis == 1;
}

bool PlanBuilder::lies_in_a_later_join(const Tensor& x) const {
  std::optional<Join> next = joins_[graph().index_of(input_of(x))];
  if (as<kind::Concat>(x)->axis != 1 || !next || next->whole <= graph().index_of(x) ||
      !wholes_.contains(next->whole) || has_joined_parts(x)) {
    return false;
  }
  return std::ranges::all_of(inputs_of(x), [&](const Tensor& part) {
    const std::optional<Join>& join = joins_[graph().index_of(part)];
    const bool follows =
        join && join->whole == next->whole && join->first_channel == next->first_channel;
    next->first_channel += part.extent(1);
    return follows && !is_constant(part);
  });
}

void PlanBuilder::place_constants(CpuPlan::Parts& parts) {
  std::vector<ConstantRecipe> recipes;
  std::unordered_map<Fingerprint, size_t> recipe_of;
  std::vector<std::pair<Buffer*, size_t>> waiting;
  int64_t folded_bytes = 0;
  for (Buffer* const used : used_constants()) {
    Buffer& buffer = *used;
    const auto* leaf = buffer.constant ? as<kind::Constant>(buffer.constant) : nullptr;
    if (leaf != nullptr && leaf->weight->resident() != nullptr) {
      buffer.home.constant = leaf->weight->resident()->data();
      parts.constants.push_back(leaf->weight);
      report().constant_bytes += buffer.bytes;
      continue;
    }
    if (buffer.constant) buffer.recipe = evaluated(buffer.constant, routines());
    const auto [entry, is_new] = recipe_of.try_emplace(buffer.recipe.identity, recipes.size());
    if (is_new) {
      recipes.push_back(std::move(buffer.recipe));
      recipes.back().is_streamed = buffer.is_streamed;
      if (buffer.constant && leaf == nullptr) folded_bytes += buffer.bytes;
      report().constant_bytes += buffer.bytes;
    }
    waiting.emplace_back(&buffer, entry->second);
  }
  const MadeConstants made = make_constants(recipes, threads());
  for (const auto& [buffer, recipe] : waiting) buffer->home.constant = made.memories[recipe].get();
  parts.constants.insert(parts.constants.end(), made.memories.begin(), made.memories.end());
  parts.new_constant_bytes = made.new_bytes;
  parts.packed_bytes = std::max<int64_t>(made.new_bytes - folded_bytes, 0);
}

CpuPlan::Parts PlanBuilder::finish() && {
  place_buffers(target_.shares_buffers);
  CpuPlan::Parts parts;
  place_constants(parts);
  parts.homes = homes();
  // A page apart, or one core's prefetcher would run into the next one's memory.
  parts.scratch_stride = scratch_bytes_ + (scratch_workers_ > 1 ? 4096 : 0);
  parts.scratch_bytes = parts.scratch_stride * scratch_workers_;
  parts.kernels = std::move(kernels_);
  parts.report = std::move(report());
  return parts;
}

Scratch Step::scratch_bytes(int64_t bytes, int workers) {
  // Whole pairs of lines, since that is how a core fetches them.
  const Scratch place{scratch_bytes_};
  scratch_bytes_ += round_up(bytes, 2 * cache_line_bytes);
  builder_.scratch_bytes_ = std::max(builder_.scratch_bytes_, scratch_bytes_);
  builder_.scratch_workers_ = std::max(builder_.scratch_workers_, workers);
  return place;
}

void Step::emit(std::string_view name, int64_t flops, Kernel kernel) {
  record(name, flops);
  builder_.kernels_.push_back(std::move(kernel));
}

}  // namespace tercel::cpu
