#include "backends/draft.h"

#include <algorithm>

#include "backends/cpu/folding.h"
#include "graph/labels.h"
#include "passes/memory_plan.h"

namespace tercel {
namespace {

void remove_repeats(std::vector<int>& list) {
  std::ranges::sort(list);
  list.erase(std::ranges::unique(list).begin(), list.end());
}

}  // namespace

std::string label_of(const Group& group) {
  constexpr size_t most_operands = 3;
  const std::vector<Tensor>& operands = inputs_of(group.anchor());
  std::string text;
  text.reserve(120);
  for (size_t i = 0; i < std::min(operands.size(), most_operands); ++i) {
    text.append(i == 0 ? "" : ", ").append(to_string(operands[i].shape()));
  }
  text += operands.size() > most_operands ? ", ... -> " : " -> ";
  text.append(name_of(group.result().dtype())).append(to_string(group.result().shape()));
  for (const Tensor& x : group.nodes) {
    text += same(x, group.anchor()) ? ": " : ", ";
    text += operation_name(x);
  }
  return text;
}

Draft::Draft(const Graph& graph, const Schedule& schedule, const cpu::Routines& routines)
    : graph_(graph), routines_(routines), views_(graph.size()) {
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

int Draft::add_buffer(Buffer buffer) {
  buffers_.push_back(std::move(buffer));
  return static_cast<int>(buffers_.size()) - 1;
}

View Draft::folded(const Tensor& x) {
  return {add_buffer({.home = {Home::Space::constant}, .bytes = byte_size(x), .constant = x}),
          x.dtype(), Layout::row_major(x.shape())};
}

View Draft::derived(DType dtype, const Layout& layout, cpu::ConstantRecipe recipe) {
  const int64_t bytes = recipe.bytes;
  return {
      add_buffer({.home = {Home::Space::constant}, .bytes = bytes, .recipe = std::move(recipe)}),
      dtype, layout};
}

View Draft::temporary(DType dtype, const Layout& dense_layout) {
  return {add_buffer({.bytes = element_count(dense_layout.shape) * size_of(dtype)}), dtype,
          dense_layout};
}

View Draft::result(const Tensor& x, const Axes& order) {
  const View home = temporary(x.dtype(), Layout::dense(x.shape(), order));
  bind(x, home);
  return home;
}

View Draft::dense(const View& view, const Axes& order) {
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
    return entry->second = derived(view.dtype, to, cpu::rearranged(source, from, to, routines_));
  }
  entry->second = temporary(view.dtype, to);
  copy(view, entry->second);
  return entry->second;
}

bool Draft::lower_if_idle(const Group& group) {
  const Tensor& x = group.result();
  if (x.size() == 0) {
    result(x, axis_range(0, x.rank()));
    return true;
  }
  if (!is_view(x)) return false;
  View source = view(input_of(x));
  std::optional<Layout> layout = source.layout.through(x);
  if (!layout) {
    describe(label_of(group));
    source = dense(source, source.layout.order_for_reshape(x.shape()));
    layout = source.layout.through(x);
  }
  bind(x, source.with(layout.value_or(Layout())));
  return true;
}

// A buffer that holds just the output, in order, is the caller's array from the start.
void Draft::place_output(int index) {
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
  copy(found, {add_buffer({.home = home}), x.dtype(), Layout::row_major(x.shape())});
  report_.kernels.back().writes_outputs.push_back(index);
}

void Draft::place_buffers(bool shares_buffers) {
  for (int index = 0; index < std::ssize(graph_.outputs()); ++index) place_output(index);
  const auto in_arena = [](const Buffer& buffer) {
    return buffer.home.space == Home::Space::arena && buffer.first_kernel >= 0;
  };
  for (const Buffer& buffer : buffers_) {
    if (!in_arena(buffer)) continue;
    report_.buffers.push_back({0, buffer.bytes, buffer.first_kernel, buffer.last_kernel});
  }
  report_.arena_bytes =
      shares_buffers ? plan_memory(report_.buffers) : place_apart(report_.buffers);
  for (auto planned = report_.buffers.begin(); Buffer& buffer : buffers_) {
    if (in_arena(buffer)) buffer.home.position = (planned++)->offset;
  }
}

std::vector<Draft::Buffer*> Draft::used_constants() {
  std::vector<Buffer*> constants;
  constants.reserve(used_constants_.size());
  for (const int index : used_constants_) constants.push_back(&buffers_[index]);
  return constants;
}

std::vector<Home> Draft::homes() const {
  std::vector<Home> homes(buffers_.size());
  std::ranges::transform(buffers_, homes.begin(), &Buffer::home);
  return homes;
}

Place DraftStep::use(const View& view, bool writes) {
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

KernelReport& DraftStep::record(std::string_view name, int64_t flops) {
  const auto index = static_cast<int>(draft_.report_.kernels.size());
  KernelReport report{std::string(name), draft_.detail_, flops, bytes_};
  for (const auto [id, writes] : uses_) {
    Draft::Buffer& buffer = draft_.buffers_[id];
    if (buffer.first_kernel < 0) {
      buffer.first_kernel = index;
      if (buffer.home.space == Home::Space::constant) draft_.used_constants_.push_back(id);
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
    KernelReport& earlier = draft_.report_.kernels[feeder];
    if (earlier.flops == 0 && earlier.detail == report.detail && feeder >= draft_.first_of_group_)
      earlier.detail.insert(0, "for ");
  }
  return draft_.report_.kernels.emplace_back(std::move(report));
}

}  // namespace tercel
