// At kinks and ties the rules follow PyTorch. They use the result where it will do, since then the
// operand need not be stored and the function can fuse into the layer before it.

#include <cmath>
#include <numbers>

#include "gradients/table.h"

namespace tercel::gradients {
namespace {

using std::numbers::inv_sqrtpi;
using std::numbers::sqrt2;

// With u = sqrt(2 / pi) * (x + cubic * x^3), the function is x * sigmoid(2 * u).
Tensor gelu_tanh_slope(const Tensor& x) {
  constexpr double factor = 2 * sqrt2 * inv_sqrtpi;
  constexpr double cubic = 0.044715;
  const Tensor square = x * x;
  const Tensor gate = sigmoid(x * (square * (factor * cubic) + factor));
  return gate + gate * (1 - gate) * x * (square * (3 * factor * cubic) + factor);
}

Tensor clip_gradient(const kind::Unary& bounds, const Tensor& x, const Tensor& y, const Tensor& g) {
  const bool is_relu = bounds.alpha == 0 && bounds.beta == HUGE_VAL;
  return is_relu ? where(less_equal(y, 0), 0, g) : where(equal(x, y), g, 0);
}

/// Ties share the gradient.
Tensor if_larger(const Tensor& a, const Tensor& b, const Tensor& g) {
  return where(less(a, b), 0, where(equal(a, b), g * 0.5, g));
}

// a^0 is flat at a = 0, and so is 0^b for b >= 0. The operands are changed there, and not the
// result, so that no infinity is left for a higher order to find.
Gradients power_gradients(const Step& step) {
  const Tensor& a = step.in[0];
  const Tensor& b = step.in[1];
  const Tensor is_flat = is_constant(b) ? equal(b, 0) : bitwise_and(equal(b, 0), equal(a, 0));
  const Tensor base = where(bitwise_and(equal(a, 0), less_equal(0, b)), 1, a);
  return {step.seed * (b * pow(a, where(is_flat, 1, b) - 1)), step.seed * step.result * log(base)};
}

Tensor unary_gradient(const kind::Unary& unary, const Tensor& x, const Tensor& y, const Tensor& g) {
  using enum UnaryFunction;
  namespace f = tercel;
  switch (unary.function) {
    case abs: return g * f::sign(x);
    case negative: return -g;
    case sqrt: return g / (y + y);
    case exp: return g * y;
    case expm1: return g * f::exp(x);
    case log: return g / x;
    case log1p: return g / (1 + x);
    case sin: return g * f::cos(x);
    case cos: return -g * f::sin(x);
    case tan: return g * (1 + y * y);
    case asin: return g / f::sqrt((1 - x) * (1 + x));
    case acos: return -g / f::sqrt((1 - x) * (1 + x));
    case atan: return g / (1 + x * x);
    case sinh: return g * f::cosh(x);
    case cosh: return g * f::sinh(x);
    case tanh: return g * (1 - y * y);
    case asinh: return g / f::sqrt(x * x + 1);
    case acosh: return g / f::sqrt((x - 1) * (x + 1));
    case atanh: return g / ((1 - x) * (1 + x));
    case erf: return g * (f::exp(-(x * x)) * (2 * inv_sqrtpi));
    case sigmoid: return g * (y * (1 - y));
    case silu: return g * (f::sigmoid(x) * (1 + x * (1 - f::sigmoid(x))));
    case gelu:
      return g * (f::erf(x * (1 / sqrt2)) * 0.5 + 0.5 +
                  f::exp(x * x * -0.5) * x * (inv_sqrtpi / sqrt2));
    case gelu_tanh: return g * gelu_tanh_slope(x);
    case hard_swish: return where(less_equal(x, -3), 0, where(less(x, 3), g * (x / 3 + 0.5), g));
    case leaky_relu: return where(less(0, unary.alpha >= 0 ? y : x), g, g * unary.alpha);
    case clip: return clip_gradient(unary, x, y, g);
    case sign:
    case floor:
    case ceil:
    case round: return zeros_shaped_as(x);
    case isnan:
    case logical_not: break;
  }
  return {};
}

}  // namespace

Gradients gradient(const kind::Unary& unary, const Step& step) {
  return {unary_gradient(unary, step.in[0], step.result, step.seed)};
}

Gradients gradient(const kind::Binary& binary, const Step& step) {
  using enum BinaryFunction;
  const Tensor& a = step.in[0];
  const Tensor& b = step.in[1];
  const Tensor& g = step.seed;
  switch (binary.function) {
    case add: return {g, g};
    case subtract: return {g, -summed_to(g, b.shape())};
    case multiply: return {g * b, g * a};
    case divide: return {g / b, -summed_to(g * step.result, b.shape()) / b};
    case pow: return power_gradients(step);
    case remainder:
    case fmod: return {g, g * round((step.result - a) / b)};
    case maximum: return {if_larger(a, b, g), if_larger(b, a, g)};
    case minimum: return {if_larger(b, a, g), if_larger(a, b, g)};
    case equal:
    case less:
    case less_equal:
    case bitwise_and:
    case bitwise_or:
    case bitwise_xor: break;
  }
  return {};
}

Gradients gradient(const kind::Select&, const Step& step) {
  return {{}, where(step.in[0], step.seed, 0), where(step.in[0], 0, step.seed)};
}

Gradients gradient(const kind::Cast& attributes, const Step& step) {
  return {attributes.keeps_bits ? Tensor() : cast(step.seed, step.in[0].dtype())};
}

Gradients gradient(const kind::Dequantize&, const Step& step) {
  const DType dtype = step.seed.dtype();
  return {{}, step.seed * (cast(step.in[0], dtype) - cast(step.in[2], dtype))};
}

}  // namespace tercel::gradients
