#include "backends/cpu/kernels/arithmetic.h"

#include <algorithm>
#include <optional>

namespace tercel::cpu {
namespace {

using Op = ArithmeticStep::Op;

/// How to compute a node when the accumulator holds its first operand, or its second.
struct Ops {
  Op on_first;
  std::optional<Op> on_second;
};

std::optional<Ops> ops_for(const Tensor& x) {
  if (x.dtype() != DType::f32) return std::nullopt;
  if (is(x, BinaryFunction::add)) return Ops{Op::add, Op::add};
  if (is(x, BinaryFunction::subtract)) return Ops{Op::subtract, Op::subtract_from};
  if (is(x, BinaryFunction::multiply)) return Ops{Op::multiply, Op::multiply};
  if (is(x, BinaryFunction::divide)) return Ops{Op::divide, Op::divide_into};
  if (is(x, BinaryFunction::maximum)) return Ops{Op::maximum};
  if (is(x, BinaryFunction::minimum)) return Ops{Op::minimum};
  if (is(x, UnaryFunction::negative)) return Ops{Op::negate};
  if (is(x, UnaryFunction::abs)) return Ops{Op::abs};
  if (is(x, UnaryFunction::sqrt)) return Ops{Op::sqrt};
  if (is(x, UnaryFunction::clip)) return Ops{Op::clip};
  return std::nullopt;
}

bool reads(const ChainNode& node, int slot) {
  return std::ranges::count(std::span(node.operands).first(inputs_of(node.tensor).size()), slot) >
         0;
}

}  // namespace

bool is_arithmetic(const Tensor& x) { return ops_for(x).has_value(); }

std::vector<ArithmeticStep> arithmetic_steps(std::span<const ChainNode> nodes, size_t count) {
  std::vector<ArithmeticStep> steps;
  int held = -1;
  for (size_t index = 0; index < count; ++index) {
    const auto& [x, operands, result] = nodes[index];
    const Ops ops = *ops_for(x);
    const bool is_binary = is<kind::Binary>(x);
    const bool swaps = is_binary && operands[0] != held && operands[1] == held && ops.on_second;
    const int first = operands[swaps ? 1 : 0];
    const int second = is_binary ? operands[swaps ? 0 : 1] : -1;
    const auto reads_held = [&](const ChainNode& node) { return reads(node, held); };
    if (index > 0 && (first != held || second == held ||
                      std::ranges::any_of(nodes.subspan(index + 1), reads_held))) {
      steps.push_back({Op::store, held});
    }
    if (first != held) steps.push_back({Op::load, first});
    steps.push_back({swaps ? *ops.on_second : ops.on_first, is_binary ? second : first});
    if (const auto* unary = as<kind::Unary>(x)) {
      steps.back().low = static_cast<float>(unary->alpha);
      steps.back().high = static_cast<float>(unary->beta);
    }
    held = result;
  }
  steps.push_back({Op::store, held});
  return steps;
}

}  // namespace tercel::cpu
