#include "gradients/rules.h"

#include <algorithm>
#include <concepts>
#include <optional>

#include "core/fail.h"
#include "gradients/table.h"
#include "graph/graph.h"
#include "graph/spellings.h"
#include "ops/axes.h"

namespace tercel {
namespace {

using gradients::Gradients;
using gradients::Step;

template <class Kind, class... Kinds>
concept one_of = (std::same_as<Kind, Kinds> || ...);

// The spelling is made over placeholders, which mark where it ends whatever the operands are, and
// is then made again, node for node, over the operands.
Gradients through_spelling(const kind::Any& kind, const Step& step) {
  std::vector<Tensor> marks;
  marks.reserve(step.in.size());
  for (const Tensor& operand : step.in)
    marks.push_back(placeholder(operand.dtype(), operand.shape()));
  const Tensor spelled = spell_out(make_node(kind, marks, step.seed.dtype(), step.seed.shape()));
  const Graph graph(marks, {spelled});

  std::vector<Tensor> values(graph.size());
  std::vector<bool> leads_back(graph.size());
  for (size_t i = 0; i < marks.size(); ++i) {
    values[graph.index_of(marks[i])] = step.in[i];
    leads_back[graph.index_of(marks[i])] = step.wanted[i];
  }
  for (int index = 0; index < graph.size(); ++index) {
    if (values[index]) continue;
    std::vector<Tensor> operands;
    for (const Tensor& input : inputs_of(graph.nodes()[index])) {
      operands.push_back(values[graph.index_of(input)]);
      leads_back[index] = leads_back[index] || leads_back[graph.index_of(input)];
    }
    values[index] = with_inputs(graph.nodes()[index], std::move(operands));
  }

  Gradients sums(graph.size());
  sums[graph.index_of(spelled)] = step.seed;
  for (int index = graph.size() - 1; index >= 0; --index) {
    const std::vector<Tensor>& inputs = inputs_of(graph.nodes()[index]);
    if (!sums[index] || inputs.empty()) continue;
    const auto wanted = std::make_unique<bool[]>(inputs.size());
    std::ranges::transform(inputs, wanted.get(),
                           [&](const Tensor& x) -> bool { return leads_back[graph.index_of(x)]; });
    const Gradients parts =
        operand_gradients(values[index], values[index], sums[index], {wanted.get(), inputs.size()});
    for (size_t i = 0; i < inputs.size(); ++i) {
      Tensor& sum = sums[graph.index_of(inputs[i])];
      sum = add_gradients(sum, parts[i]);
    }
  }
  Gradients results;
  for (const Tensor& mark : marks) results.push_back(sums[graph.index_of(mark)]);
  return results;
}

template <class Kind>
Gradients by_rule(const Kind& attributes, const Step& step) {
  using namespace kind;
  if constexpr (one_of<Kind, Input, Constant, Iota, RandomBits, ArgSort, Quantize, QuantizedMatMul,
                       QuantizedConv>) {
    return {};  // These have no operands, or give integers.
  } else if constexpr (one_of<Kind, Lstm, Gru, Blend, Unpool, NormalizeSlope, AttentionSlopes>) {
    return through_spelling(attributes, step);
  } else if constexpr (one_of<Kind, BlockMatMul>) {
    // Rounding the inputs is a shortcut of the kernel's, and would make every slope zero.
    return through_spelling(BlockMatMul{attributes.bits, attributes.block}, step);
  } else if constexpr (one_of<Kind, Custom>) {
    fail(ErrorCode::unsupported, "the operation {} has no gradient", attributes.kernel->name);
  } else {
    return gradients::gradient(attributes, step);
  }
}

/// A tensor that is zero but for one stretch of one axis.
struct Stretch {
  Tensor values;
  int axis;
  int64_t start;

  int64_t end() const { return start + values.extent(axis); }
};

std::optional<Stretch> as_stretch(const Tensor& x) {
  const auto* padding = as<kind::Pad>(x);
  if (padding == nullptr || !same(input_of(x, 1), scalar(x.dtype(), 0))) return std::nullopt;
  std::optional<Stretch> stretch;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (input_of(x).extent(axis) == x.extent(axis)) continue;
    if (stretch) return std::nullopt;
    stretch = {input_of(x), axis, padding->before[axis]};
  }
  return stretch;
}

Tensor joined(const Stretch& first, const Stretch& second, int64_t extent) {
  std::vector<Tensor> parts;
  for (const Tensor& x : {first.values, second.values}) {
    if (is<kind::Concat>(x) && as<kind::Concat>(x)->axis == first.axis) {
      parts.insert(parts.end(), inputs_of(x).begin(), inputs_of(x).end());
    } else {
      parts.push_back(x);
    }
  }
  return ops::pad_axis(concat(parts, first.axis), first.axis, first.start, extent - second.end(),
                       0);
}

}  // namespace

std::vector<Tensor> operand_gradients(const Tensor& operation, const Tensor& result,
                                      const Tensor& seed, std::span<const bool> wanted) {
  const std::vector<Tensor>& in = inputs_of(operation);
  const auto receives = [&](size_t i) {
    return wanted[i] && is_float(in[i].dtype()) && is_float(operation.dtype());
  };
  bool needs_rule = false;
  for (size_t i = 0; i < in.size(); ++i) needs_rule |= receives(i) && in[i].size() > 0;

  Gradients results;
  if (needs_rule && operation.size() > 0) {
    const Step step{in, result, seed, wanted};
    results = std::visit([&](const auto& attributes) { return by_rule(attributes, step); },
                         operation.node().kind);
  }
  results.resize(in.size());
  for (size_t i = 0; i < in.size(); ++i) {
    if (!receives(i)) {
      results[i] = {};
    } else if (operation.size() == 0 || in[i].size() == 0) {
      results[i] = gradients::zeros_shaped_as(in[i]);
    } else if (results[i]) {
      results[i] = gradients::summed_to(results[i], in[i].shape());
    }
  }
  return results;
}

Tensor add_gradients(const Tensor& a, const Tensor& b) {
  if (!a || !b) return a ? a : b;
  std::optional<Stretch> first = as_stretch(a);
  std::optional<Stretch> second = as_stretch(b);
  if (!first || !second || first->axis != second->axis) return a + b;
  if (second->start < first->start) std::swap(first, second);
  return first->end() == second->start ? joined(*first, *second, a.extent(first->axis)) : a + b;
}

}  // namespace tercel
