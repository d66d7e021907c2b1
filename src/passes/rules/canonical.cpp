// Rules that bring different spellings to one form, for the other rules to match.

#include <algorithm>
#include <cmath>
#include <limits>

#include "passes/match.h"
#include "passes/rules/rules.h"
#include "reference/reference.h"
#include "tercel/functions.h"

namespace tercel::rules {

// Larger constant expressions stay in the graph. The backend computes each once, for all plans.
Tensor fold_small_constants(const Tensor& x, const Context&) {
  constexpr int64_t most_elements = 16;
  const auto is_small_literal = [](const Tensor& operand) {
    return is<kind::Constant>(operand) && operand.size() <= most_elements;
  };
  if (!is_constant(x) || is<kind::Constant>(x) || x.size() > most_elements) return {};
  // Strings have to stay with the constants that own their bytes.
  if (x.dtype() == DType::string) return {};
  if (!std::ranges::all_of(inputs_of(x), is_small_literal)) return {};
  std::vector<Array> operands;
  for (const Tensor& input : inputs_of(x)) {
    operands.push_back(as<kind::Constant>(input)->weight->load());
  }
  Array result = Array::uninitialized(x.dtype(), x.shape());
  reference::compute(x, operands, result);
  return constant(std::move(result));
}

// x + 0 stays, since it turns -0 into +0.
Tensor drop_neutral_operand(const Tensor& x, const Context&) {
  const auto is_one = [](const Tensor& operand) { return scalar_value(operand) == 1; };
  if (const auto sides = sides_of(x, BinaryFunction::multiply, is_one)) {
    return reshape(sides->other, x.shape());
  }
  const bool is_power_or_quotient = is(x, BinaryFunction::pow) || is(x, BinaryFunction::divide);
  if (is_power_or_quotient && is_one(input_of(x, 1))) return reshape(input_of(x), x.shape());
  return {};
}

Tensor expand_small_power(const Tensor& x, const Context&) {
  if (!is(x, BinaryFunction::pow) || x.dtype() != DType::f32) return {};
  const Tensor& base = input_of(x);
  const std::optional<double> exponent = scalar_value(input_of(x, 1));
  if (exponent == 2) return reshape(base * base, x.shape());
  if (exponent == 3) return reshape(base * base * base, x.shape());
  return {};
}

Tensor bounds_to_clip(const Tensor& x, const Context&) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  const auto is_bound = [&](const Tensor& operand) {
    return operand.rank() == 0 && !std::isnan(scalar_value(operand).value_or(NAN));
  };
  if (const auto sides = sides_of(x, BinaryFunction::maximum, is_bound)) {
    return clip(sides->other, scalar_value(sides->chosen).value_or(-infinity), infinity);
  }
  if (const auto sides = sides_of(x, BinaryFunction::minimum, is_bound)) {
    return clip(sides->other, -infinity, scalar_value(sides->chosen).value_or(infinity));
  }
  if (!is(x, UnaryFunction::clip) || !is(input_of(x), UnaryFunction::clip)) return {};
  const kind::Unary& outer = *as<kind::Unary>(x);
  const kind::Unary& inner = *as<kind::Unary>(input_of(x));
  const auto through_outer = [&](double bound) {
    return std::min(std::max(bound, outer.alpha), outer.beta);
  };
  return clip(input_of(input_of(x)), through_outer(inner.alpha), through_outer(inner.beta));
}

}  // namespace tercel::rules
