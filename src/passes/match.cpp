#include "passes/match.h"

#include <algorithm>
#include <cmath>

#include "core/elements.h"
#include "core/shapes.h"
#include "reference/reference.h"

namespace tercel {

std::optional<double> scalar_value(const Tensor& x) {
  const auto* constant = as<kind::Constant>(x);
  if (constant == nullptr || x.size() != 1 || !is_float(x.dtype())) return std::nullopt;
  const Array* array = constant->weight->resident();
  if (array == nullptr) return std::nullopt;
  return visit_dtype(x.dtype(), [&]<class T>() { return convert<double>(array->values<T>()[0]); });
}

bool is_uniformly(const Tensor& x, double value) {
  return is_constant(x) &&
         std::ranges::count(reference::evaluate(x).to_doubles(), value) == x.size();
}

Scaled without_scalar_factors(const Tensor& x) {
  Scaled scaled{x};
  for (int depth = 0; depth < 4; ++depth) {
    Scaled next = scaled;
    if (const auto sides = sides_of(scaled.base, BinaryFunction::multiply, scalar_value)) {
      next = {sides->other, scaled.factor * scalar_value(sides->chosen).value_or(1)};
    } else if (is(scaled.base, BinaryFunction::divide)) {
      const std::optional<double> divisor = scalar_value(input_of(scaled.base, 1));
      if (divisor) next = {input_of(scaled.base), scaled.factor / *divisor};
    }
    const bool usable = std::isnormal(static_cast<float>(next.factor));
    if (same(next.base, scaled.base) || !usable || next.base.shape() != x.shape()) break;
    scaled = next;
  }
  return scaled;
}

bool is_pointwise(const kind::Conv& conv) {
  return conv.groups == 1 && std::ranges::count(conv.window, WindowAxis()) == conv.window.size();
}

int feature_axis(const Tensor& layer) { return as_conv(layer) != nullptr ? 1 : layer.rank() - 1; }

bool is_per_feature(const Tensor& operand, const Tensor& layer) {
  if (!broadcasts_to(operand.shape(), layer.shape())) return false;
  const int axis = feature_axis(layer) - (layer.rank() - operand.rank());
  return operand.size() == (axis < 0 ? 1 : operand.shape()[axis]);
}

}  // namespace tercel
