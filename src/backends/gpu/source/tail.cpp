#include "backends/gpu/source/tail.h"

#include <fmt/format.h>

#include <algorithm>

#include "backends/gpu/source/expressions.h"

namespace tercel::gpu {
namespace {

bool is_among(const Tensor& x, std::span<const Tensor> list) {
  return std::ranges::any_of(list, [&](const Tensor& y) { return same(x, y); });
}

/// The element of a constant that has just one, which can be passed by value.
const Array* sole_element(const Tensor& x) {
  const auto* constant = as<kind::Constant>(x);
  return constant != nullptr && x.size() == 1 ? constant->weight->resident() : nullptr;
}

/// For each layout, its offset at the coordinates.
std::vector<std::string> offsets_at(Step& step, const std::vector<Layout>& layouts,
                                    const std::vector<Coordinate>& at) {
  std::vector<std::string> sums(layouts.size());
  for (const auto& [axes, index] : at) {
    std::vector<Layout> parts;
    parts.reserve(layouts.size());
    for (const Layout& layout : layouts) parts.push_back(layout.permuted(axes));
    for (size_t i = 0; const std::string& offset : step.offsets(std::move(parts), index)) {
      sums[i].append(sums[i].empty() ? "" : " + ").append(offset);
      ++i;
    }
  }
  return sums;
}

int64_t uses_in(const Group& group, const Tensor& x) {
  int64_t uses = 0;
  for (const Tensor& node : group.nodes) {
    uses += std::ranges::count_if(inputs_of(node), [&](const Tensor& y) { return same(x, y); });
  }
  return uses;
}

}  // namespace

std::vector<Tensor> operands_of(std::span<const Tensor> nodes) {
  std::vector<Tensor> operands;
  for (const Tensor& node : nodes) {
    for (const Tensor& x : inputs_of(node)) {
      if (!is_among(x, nodes) && !is_among(x, operands)) operands.push_back(x);
    }
  }
  return operands;
}

bool fits_one_kernel(std::span<const Tensor> nodes, int64_t reserved_bytes) {
  constexpr int64_t least_room = 1024;  // that OpenCL promises
  const int64_t array_bytes = 16 + 8 * int64_t{nodes.back().rank()};
  int64_t bytes = reserved_bytes + 2 * array_bytes;
  for (const Tensor& x : operands_of(nodes)) bytes += sole_element(x) != nullptr ? 8 : array_bytes;
  for (const Tensor& x : nodes) bytes += is<kind::Unary>(x) ? 16 : 0;
  return bytes <= least_room;
}

std::string TailStyle::type(DType dtype) const { return std::string(type_name(dtype)); }

std::string TailStyle::compute(const Tensor& x, std::span<const std::string> operands) const {
  return expression(x, operands);
}

std::string TailStyle::load(Step& step, const View& view, std::string_view offset) const {
  return fmt::format("{}[{}]", step.read(view), offset);
}

std::string TailStyle::store(Step& step, const View& view, std::string_view offset,
                             std::string_view value) const {
  return fmt::format("{}[{}] = {}", step.write(view), offset, value);
}

std::string store_through_tail(Step& step, const Group& group, const View& result,
                               const std::vector<Coordinate>& at, std::string_view value,
                               const TailStyle& style) {
  const std::span tail = std::span(group.nodes).subspan(value.empty() ? 0 : 1);
  std::string block = "{\n";
  std::unordered_map<Fingerprint, std::string> names;
  const auto assign = [&](const Tensor& x, std::string_view text) {
    const std::string name = fmt::format("t_{}", names.size());
    block += fmt::format("const {} {} = {};\n", style.type(x.dtype()), name, text);
    names[identity_of(x)] = name;
  };
  if (!value.empty()) assign(group.anchor(), value);

  std::vector<Tensor> arrays;
  std::vector<Layout> layouts;
  for (const Tensor& x : operands_of(tail)) {
    if (names.contains(identity_of(x))) continue;
    if (const Array* element = sole_element(x)) {
      assign(x, step.value(*element));
    } else {
      arrays.push_back(x);
      layouts.push_back(step.builder().view(x).layout.broadcast(result.layout.shape));
    }
  }
  layouts.push_back(result.layout);
  const std::vector<std::string> offsets = offsets_at(step, layouts, at);
  for (size_t i = 0; i < arrays.size(); ++i) {
    assign(arrays[i],
           style.load(step, step.builder().view(arrays[i]).with(layouts[i]), offsets[i]));
  }

  for (const Tensor& x : tail) {
    std::vector<std::string> operands;
    for (const Tensor& operand : inputs_of(x)) operands.push_back(names.at(identity_of(operand)));
    for (const Array& parameter : parameters_of(x)) operands.push_back(step.value(parameter));
    assign(x, style.compute(x, operands));
  }
  return fmt::format(
      "{}{};\n}}", block,
      style.store(step, result, offsets.back(), names.at(identity_of(group.result()))));
}

void attach_tails(const Graph& graph, Schedule& schedule, bool (*takes_tail)(const Tensor&)) {
  constexpr int64_t anchor_bytes = 512;  // for the parameters of its own kernel
  std::vector<Group*> producers(graph.size());
  for (Group& chain : schedule.groups) {
    if (!is_elementwise(chain.anchor())) {
      if (takes_tail(chain.anchor())) producers[graph.index_of(chain.result())] = &chain;
      continue;
    }
    if (!std::ranges::all_of(chain.nodes, has_expression)) continue;
    for (const Tensor& x : operands_of(chain.nodes)) {
      const int index = graph.index_of(x);
      if (producers[index] == nullptr || x.shape() != chain.result().shape() ||
          graph.use_count(index) != uses_in(chain, x)) {
        continue;
      }
      Group joined = *producers[index];
      joined.nodes.insert(joined.nodes.end(), chain.nodes.begin(), chain.nodes.end());
      if (!fits_one_kernel(std::span(joined.nodes).subspan(1), anchor_bytes)) continue;
      chain = std::move(joined);
      producers[index]->nodes.clear();
      break;
    }
  }
  std::erase_if(schedule.groups, [](const Group& group) { return group.nodes.empty(); });
}

}  // namespace tercel::gpu
