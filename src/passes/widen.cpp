#include "passes/widen.h"

#include <algorithm>
#include <unordered_map>

#include "graph/spellings.h"
#include "tercel/functions.h"

namespace tercel {
namespace {

bool is_narrow(const Tensor& x) { return is_narrow_float(x.dtype()); }

bool only_moves(const Tensor& x) {
  return is_view(x) || is<kind::Concat, kind::Pad, kind::Gather>(x);
}

bool computes(const Tensor& x) {
  return is_fused(x) || is<kind::Unary, kind::Binary, kind::Select, kind::Reduce, kind::MatMul,
                           kind::Conv, kind::Pool>(x);
}

bool is_step_function(const Tensor& x) {
  using enum UnaryFunction;
  return is(x, floor) || is(x, ceil) || is(x, round) || is(x, sign) ||
         is(x, BinaryFunction::fmod) || is(x, BinaryFunction::remainder);
}

}  // namespace

Graph widen_narrow_floats(const Graph& graph) {
  if (std::ranges::none_of(graph.nodes(), is_narrow)) return graph;
  // For each rounding that this pass has put in, what it rounds.
  std::unordered_map<Fingerprint, Tensor> unrounded;
  const auto has_twin = [&](const Tensor& x) { return unrounded.contains(identity_of(x)); };
  return transform(graph, [&](const Tensor& x, int) {
    // Constant expressions cost nothing at run time, and are left to round as they say.
    if (!is_narrow(x) || is_constant(x)) return x;
    const auto is_wide = [&](const Tensor& y) {
      return has_twin(y) || is_constant(y) || !is_narrow(y);
    };
    const bool moves_wide_values = only_moves(x) && std::ranges::any_of(inputs_of(x), has_twin) &&
                                   std::ranges::all_of(inputs_of(x), is_wide);
    if (!computes(x) && !moves_wide_values) return x;

    std::vector<Tensor> operands = inputs_of(x);
    for (Tensor& operand : operands) {
      if (has_twin(operand) && !is_step_function(x)) {
        operand = unrounded.at(identity_of(operand));
      } else if (is_narrow(operand)) {
        operand = cast(operand, DType::f32);
      }
    }
    const Tensor wide = make_node(x.node().kind, std::move(operands), DType::f32, x.shape());
    Tensor rounded = cast(wide, x.dtype());
    unrounded.emplace(identity_of(rounded), wide);
    return rounded;
  });
}

}  // namespace tercel
