// GELU, SiLU and hard swish all have the form x * (a + b * gate(p(x))), with p a polynomial.
// Exporters order and group the arithmetic in many ways, so it is multiplied out and the
// coefficients are compared.

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "passes/match.h"
#include "passes/rules/rules.h"

namespace tercel::rules {
namespace {

/// The coefficients of 1, x, x^2 and x^3.
using Cubic = std::array<double, 4>;

struct Pattern {
  UnaryFunction result;
  kind::Unary gate;
  Cubic argument;
  double a;
  double b;
};

// sqrt(2 / pi)
constexpr double tanh_slope = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;

constexpr auto patterns = std::to_array<Pattern>({
    {UnaryFunction::gelu, {UnaryFunction::erf}, {0, 1 / std::numbers::sqrt2}, 0.5, 0.5},
    {UnaryFunction::gelu_tanh,
     {UnaryFunction::tanh},
     {0, tanh_slope, 0, 0.044715 * tanh_slope},
     0.5,
     0.5},
    {UnaryFunction::silu, {UnaryFunction::sigmoid}, {0, 1}, 0, 1},
    {UnaryFunction::hard_swish, {UnaryFunction::clip, 0, 6}, {3, 1}, 0, 1.0 / 6},
    {UnaryFunction::hard_swish, {UnaryFunction::clip, 0, 1}, {0.5, 1.0 / 6}, 0, 1},
});

/// terms[0](x) + terms[1](x) * gate
using Expansion = std::array<Cubic, 2>;

std::optional<Expansion> product(const Expansion& a, const Expansion& b) {
  Expansion result{};
  for (int i = 0; i < 8; ++i) {
    for (int j = 0; j < 8; ++j) {
      const double coefficient = a[i / 4][i % 4] * b[j / 4][j % 4];
      if (coefficient == 0) continue;
      if (i / 4 + j / 4 > 1 || i % 4 + j % 4 > 3) return std::nullopt;
      result[i / 4 + j / 4][i % 4 + j % 4] += coefficient;
    }
  }
  return result;
}

/// Multiplies out arithmetic on `x`, scalars and one unary node, which it leaves in `gate`.
std::optional<Expansion> expand(const Tensor& node, const Tensor& x, Tensor& gate, int depth) {
  if (same(node, x)) return Expansion{{{0, 1}, {}}};
  if (const std::optional<double> value = scalar_value(node)) return Expansion{{{*value}, {}}};
  if (is<kind::Unary>(node) && (!gate || same(gate, node))) {
    gate = node;
    return Expansion{{{}, {1}}};
  }
  const bool is_sum = is(node, BinaryFunction::add);
  const bool is_quotient = is(node, BinaryFunction::divide);
  if (depth == 0 || !(is_sum || is_quotient || is(node, BinaryFunction::multiply))) return {};

  std::optional<Expansion> left = expand(input_of(node, 0), x, gate, depth - 1);
  if (!left) return {};
  if (is_quotient) {
    const std::optional<double> divisor = scalar_value(input_of(node, 1));
    return divisor ? product(*left, {{{1 / *divisor}, {}}}) : std::nullopt;
  }
  const std::optional<Expansion> right = expand(input_of(node, 1), x, gate, depth - 1);
  if (!right) return {};
  if (!is_sum) return product(*left, *right);
  for (int i = 0; i < 8; ++i) (*left)[i / 4][i % 4] += (*right)[i / 4][i % 4];
  return left;
}

// To within the rounding of a few float constants.
bool close(const Expansion& a, const Expansion& b) {
  const auto near = [](double x, double y) { return std::abs(x - y) <= 1e-6 * std::abs(y); };
  return std::ranges::equal(a[0], b[0], near) && std::ranges::equal(a[1], b[1], near);
}

Tensor as_activation_of(const Tensor& root, const Tensor& x) {
  constexpr int depth = 5;
  if (x.shape() != root.shape()) return {};
  Tensor gate;
  const std::optional<Expansion> whole = expand(root, x, gate, depth);
  if (!whole || !gate) return {};
  const std::optional<Expansion> argument = expand(input_of(gate), x, gate, depth);
  for (const Pattern& pattern : patterns) {
    if (argument && as<kind::Unary>(gate)->fields() == pattern.gate.fields() &&
        close(*argument, {pattern.argument, {}}) &&
        close(*whole, {{{0, pattern.a}, {0, pattern.b}}})) {
      return make_node(kind::Unary{pattern.result}, {x}, x.dtype(), x.shape());
    }
  }
  return {};
}

/// Tries each factor of `product` as the argument of the activation at `root`.
Tensor try_factors(const Tensor& root, const Tensor& product, int depth) {
  if (!is(product, BinaryFunction::multiply) && !is(product, BinaryFunction::divide)) return {};
  for (const Tensor& factor : inputs_of(product)) {
    if (Tensor fused = as_activation_of(root, factor)) return fused;
    if (depth == 0) continue;
    if (Tensor fused = try_factors(root, factor, depth - 1)) return fused;
  }
  return {};
}

}  // namespace

Tensor fuse_gated_activation(const Tensor& x, const Context&) {
  return x.dtype() == DType::f32 ? try_factors(x, x, 1) : Tensor();
}

}  // namespace tercel::rules
