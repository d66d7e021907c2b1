#include "runtime/growth.h"

#include <bit>
#include <unordered_map>

namespace tercel {
namespace {

/// The buffer that begins with `joined`, a concatenation onto the filled part of `buffer`.
Tensor extended(const Tensor& buffer, const Tensor& joined) {
  const int axis = as<kind::Concat>(joined)->axis;
  std::vector<Tensor> parts = inputs_of(joined);
  const int64_t length = joined.extent(axis);
  if (length <= buffer.extent(axis)) {
    return update(buffer, concat(std::span(parts).subspan(1), axis), axis, parts[0].extent(axis));
  }
  // Doubling makes the copies cost a constant for each position, and powers of two let sequences
  // that began at different lengths share their plans.
  Shape spare = joined.shape();
  spare[axis] = static_cast<int64_t>(std::bit_ceil<uint64_t>(length + 1)) - length;
  parts.push_back(full(joined.dtype(), spare, 0));
  return concat(parts, axis);
}

}  // namespace

Tensor filled_part(const Tensor& buffer, const Shape& shape) {
  Tensor part = buffer;
  for (int axis = 0; axis < shape.size(); ++axis) part = slice(part, axis, 0, shape[axis]);
  return part;
}

Graph grow_in_place(Graph graph, std::span<const TracedState> states) {
  std::unordered_map<int, const TracedState*> growing;  // by the index of the concatenation
  for (const TracedState& state : states) {
    const Tensor& next = graph.outputs()[state.output];
    if (state.past && is<kind::Concat>(next) && next.size() > 0 &&
        same(input_of(next), state.past)) {
      growing[graph.index_of(next)] = &state;
    }
  }
  if (growing.empty()) return graph;

  std::vector<Tensor> outputs(graph.outputs().size());
  const Graph rewritten = transform(graph, [&](Tensor x, int index) {
    const auto found = growing.find(index);
    if (found == growing.end()) return x;
    const TracedState& state = *found->second;
    return filled_part(outputs[state.output] = extended(state.buffer, x), x.shape());
  });
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (!outputs[i]) outputs[i] = rewritten.outputs()[i];
  }
  return {rewritten.inputs(), std::move(outputs), rewritten.nodes().size()};
}

bool appends_in_place(const Graph& graph, const TracedState& state) {
  const Tensor& next = graph.outputs()[state.output];
  const auto* change = as<kind::Update>(next);
  return state.buffer && change != nullptr && same(input_of(next), state.buffer) &&
         change->start >= state.past.extent(change->axis);
}

}  // namespace tercel
