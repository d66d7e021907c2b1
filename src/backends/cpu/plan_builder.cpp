#include "backends/cpu/plan_builder.h"

#include <algorithm>

#include "backends/cpu/folding.h"
#include "backends/cpu/kernels/copy.h"
#include "graph/labels.h"
#include "passes/memory_plan.h"

namespace tercel::cpu {
namespace {

void remove_repeats(std::vector<int>& list) {
  std::ranges::sort(list);
  list.erase(std::ranges::unique(list).begin(), list.end());
}

}  // namespace

PlanBuilder::PlanBuilder(const Graph& graph, const Schedule& schedule, const Target& target)
    : graph_(graph), target_(target), views_(graph.size()), joins_(find_joins(graph, schedule)) {
  buffers_.reserve(graph.size());
  for (int index = 0; index < std::ssize(graph.inputs()); ++index) {
    const Tensor& x = graph.inputs()[index];
    bind(x, {add_buffer({.home = {Home::Space::input, index}}), x.dtype(),
             Layout::row_major(x.shape())});
  }
  for (int index = 0; index < graph.size(); ++index) {
    if (!schedule.folded[index]) continue;
    const Tensor& x = graph.nodes()[index];
    const std::optional<Layout> layout =
        is_view(x) ? view(input_of(x)).layout.through(x) : std::nullopt;
    views_[index] = layout ? view(input_of(x)).with(*layout) : folded(x);
  }
}

int PlanBuilder::add_buffer(Buffer buffer) {
  buffers_.push_back(std::move(buffer));
  return static_cast<int>(buffers_.size()) - 1;
}

View PlanBuilder::folded(const Tensor& x) {
  return {add_buffer({.home = {Home::Space::constant}, .bytes = byte_size(x), .constant = x}),
          x.dtype(), Layout::row_major(x.shape())};
}

View PlanBuilder::derived(DType dtype, const Layout& layout, ConstantRecipe recipe) {
  const int64_t bytes = recipe.bytes;
  return {
      add_buffer({.home = {Home::Space::constant}, .bytes = bytes, .recipe = std::move(recipe)}),
      dtype, layout};
}

View PlanBuilder::temporary(DType dtype, const Layout& dense_layout) {
  return {add_buffer({.bytes = element_count(dense_layout.shape) * size_of(dtype)}), dtype,
          dense_layout};
}

View PlanBuilder::result(const Tensor& x, const Axes& order) {
  const View home = temporary(x.dtype(), Layout::dense(x.shape(), order));
  bind(x, home);
  return home;
}

View PlanBuilder::joined_result(const Tensor& x) {
  const Axes order = channels_last(x.rank());
  const std::optional<Join>& join = joins_[graph_.index_of(x)];
  if (!join) return result(x, order);
  const auto [entry, is_new] = wholes_.try_emplace(join->whole);
  View& whole = entry->second;
  if (is_new)
    whole = temporary(x.dtype(), Layout::dense(graph_.nodes()[join->whole].shape(), order));
  bind(x, whole.with(whole.layout.sliced(1, join->first_channel, x.extent(1))));
  return view(x);
}

bool PlanBuilder::has_joined_parts(const Tensor& x) const {
  const std::optional<Join>& join = joins_[graph_.index_of(x)];
  return join && wholes_.contains(join->whole) && as<kind::Concat>(x)->axis == 1;
}

View PlanBuilder::dense(const View& view, const Axes& order) {
  const Layout& from = view.layout;
  Layout to = Layout::dense(from.shape, order);
  if (from.is_dense(order) || element_count(from.shape) == 0) {
    to.offset = from.offset;
    return view.with(to);
  }
  const auto [entry, is_new] =
      copies_.try_emplace(fingerprint_of(view.buffer, from.fields(), order));
  if (!is_new) return entry->second;
  if (const Tensor& source = constant_behind(view)) {
    return entry->second = derived(view.dtype, to, rearranged(source, from, to, routines()));
  }
  entry->second = temporary(view.dtype, to);
  emit_copy(*this, view, entry->second);
  return entry->second;
}

// A buffer that holds just the output, in order, is the caller's array from the start.
void PlanBuilder::place_output(int index) {
  const Tensor& x = graph_.outputs()[index];
  if (x.size() == 0) return;
  const View& found = view(x);
  const Home home{Home::Space::output, index};
  if (Buffer& buffer = buffers_[found.buffer]; buffer.home.space == Home::Space::arena &&
                                               buffer.bytes == byte_size(x) &&
                                               found.layout.is_dense(axis_range(0, x.rank()))) {
    buffer.home = home;
    report_.kernels[buffer.last_writer].writes_outputs.push_back(index);
    return;
  }
  describe(type_label(x));
  emit_copy(*this, found, {add_buffer({.home = home}), x.dtype(), Layout::row_major(x.shape())});
  report_.kernels.back().writes_outputs.push_back(index);
}

void PlanBuilder::place_constants(CpuPlan::Parts& parts) {
  std::vector<ConstantRecipe> recipes;
  std::unordered_map<Fingerprint, size_t> recipe_of;
  std::vector<std::pair<Buffer*, size_t>> waiting;
  int64_t folded_bytes = 0;
  for (const int index : used_constants_) {
    Buffer& buffer = buffers_[index];
    const auto* leaf = buffer.constant ? as<kind::Constant>(buffer.constant) : nullptr;
    if (leaf != nullptr && leaf->weight->resident() != nullptr) {
      buffer.home.constant = leaf->weight->resident()->data();
      parts.constants.push_back(leaf->weight);
      report_.constant_bytes += buffer.bytes;
      continue;
    }
    if (buffer.constant) buffer.recipe = evaluated(buffer.constant, routines());
    const auto [entry, is_new] = recipe_of.try_emplace(buffer.recipe.identity, recipes.size());
    if (is_new) {
      recipes.push_back(std::move(buffer.recipe));
      recipes.back().is_streamed = buffer.is_streamed;
      if (buffer.constant && leaf == nullptr) folded_bytes += buffer.bytes;
      report_.constant_bytes += buffer.bytes;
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
  for (int index = 0; index < std::ssize(graph_.outputs()); ++index) place_output(index);
  CpuPlan::Parts parts;
  place_constants(parts);

  const auto in_arena = [](const Buffer& buffer) {
    return buffer.home.space == Home::Space::arena && buffer.first_kernel >= 0;
  };
  for (const Buffer& buffer : buffers_) {
    if (!in_arena(buffer)) continue;
    report_.buffers.push_back({0, buffer.bytes, buffer.first_kernel, buffer.last_kernel});
  }
  report_.arena_bytes =
      target_.shares_buffers ? plan_memory(report_.buffers) : place_apart(report_.buffers);
  parts.homes.reserve(buffers_.size());
  for (auto planned = report_.buffers.begin(); Buffer& buffer : buffers_) {
    if (in_arena(buffer)) buffer.home.position = (planned++)->offset;
    parts.homes.push_back(buffer.home);
  }
  // A page apart, or one core's prefetcher would run into the next one's memory.
  parts.scratch_stride = scratch_bytes_ + (scratch_workers_ > 1 ? 4096 : 0);
  parts.scratch_bytes = parts.scratch_stride * scratch_workers_;
  parts.kernels = std::move(kernels_);
  parts.report = std::move(report_);
  return parts;
}

Place Step::use(const View& view, bool writes) {
  if (view.buffer < 0) return {};
  uses_.push_back({view.buffer, writes});
  int64_t elements = 1;
  for (int axis = 0; axis < view.layout.rank(); ++axis) {
    if (view.layout.strides[axis] != 0) elements *= view.layout.shape[axis];
  }
  const int64_t element_bytes = size_of(view.dtype);
  bytes_ += elements * element_bytes;
  return {view.buffer, view.layout.offset * element_bytes};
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
  const auto index = static_cast<int>(builder_.kernels_.size());
  KernelReport report{std::string(name), builder_.detail_, flops, bytes_};
  for (const auto [id, writes] : uses_) {
    PlanBuilder::Buffer& buffer = builder_.buffers_[id];
    if (buffer.first_kernel < 0) {
      buffer.first_kernel = index;
      if (buffer.home.space == Home::Space::constant) builder_.used_constants_.push_back(id);
    }
    buffer.last_kernel = index;
    // A processor does some 4 to 8 operations in the time that a byte takes to come from memory.
    buffer.is_streamed |= flops > 0 && flops < 16 * buffer.bytes;
    if (buffer.home.space == Home::Space::input)
      report.reads_inputs.push_back(static_cast<int>(buffer.home.position));
    if (buffer.last_writer >= 0 && buffer.last_writer != index) {
      report.reads_kernels.push_back(buffer.last_writer);
    }
    if (writes) buffer.last_writer = index;
  }
  remove_repeats(report.reads_inputs);
  remove_repeats(report.reads_kernels);
  // What only moved data for this kernel would otherwise seem to do its group's work.
  for (const int feeder : report.reads_kernels) {
    KernelReport& earlier = builder_.report_.kernels[feeder];
    if (earlier.flops == 0 && earlier.detail == report.detail && feeder >= builder_.first_of_group_)
      earlier.detail.insert(0, "for ");
  }
  builder_.kernels_.push_back(std::move(kernel));
  builder_.report_.kernels.push_back(std::move(report));
}

}  // namespace tercel::cpu
