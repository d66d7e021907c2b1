// Transcendental functions. The polynomials are minimax fits; each states the error of its fit,
// which float rounding adds a few units in the last place to. NaN gives NaN throughout.

#if defined(TERCEL_SIMD_MATH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TERCEL_SIMD_MATH_INL_H
#undef TERCEL_SIMD_MATH_INL_H
#else
#define TERCEL_SIMD_MATH_INL_H
#endif

#include <numbers>

#include "backends/cpu/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercel::cpu::HWY_NAMESPACE {

inline constexpr float log2_e = std::numbers::log2e_v<float>;

/// first + x * (second + x * (...))
template <class... Rest>
HWY_INLINE Vector polynomial(Vector x, float first, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return splat(first);
  } else {
    return hn::MulAdd(polynomial(x, rest...), x, splat(first));
  }
}

// Adding this rounds to an integer n, and leaves n + 127 in the lowest bits. Moved up, those are
// the exponent of 2^n, which comes out as 0 for n = -127 and as infinity for n = 128.
inline constexpr float rounder = 0x1.8p23F + 127;

HWY_INLINE Vector power_of_two(Vector n_plus_rounder) {
  const hn::RebindToUnsigned<Tag> bits;
  return hn::BitCast(tag, hn::ShiftLeft<23>(hn::BitCast(bits, n_plus_rounder)));
}

/// 2^x + addend for x in [-127, 128]. Relative error 1e-7.
HWY_INLINE Vector exp2_plus(Vector x, float addend) {
  const Vector shifted = x + splat(rounder);
  const Vector fraction = x - (shifted - splat(rounder));
  const Vector mantissa = polynomial(fraction, 1.0F, 0.693146978F, 0.240222421F, 0.0555073374F,
                                     0.00967151281F, 0.00132647272F);
  return hn::MulAdd(mantissa, power_of_two(shifted), splat(addend));
}

/// Relative error 1.3e-8.
HWY_INLINE Vector exp(Vector unbounded) {
  // e^x = 2^n (1 + excess), with ln 2 in two parts, the first short enough that its multiples are
  // exact.
  const Vector x = clip(unbounded, -105, 89);
  const Vector n = hn::MulAdd(x, splat(log2_e), splat(rounder)) - splat(rounder);
  const Vector r = hn::MulAdd(n, splat(2.12194440e-4F), hn::MulAdd(n, splat(-0.693359375F), x));
  const Vector tail =
      polynomial(r, 0.499999982F, 0.166665437F, 0.0416671996F, 0.00836651405F, 0.00138825228F);
  const Vector excess = hn::MulAdd(tail, r * r, r);
  // Two factors reach the subnormals, and the largest floats, which one power of two cannot.
  const Vector half = hn::MulAdd(n, splat(0.5F), splat(rounder));
  const Vector first = power_of_two(half);
  const Vector second = power_of_two(n - (half - splat(rounder)) + splat(rounder));
  return hn::MulAdd(excess, first, first) * second;
}

/// e^x for x <= 0, with what would be subnormal as 0.
HWY_INLINE Vector exp_of_negative(Vector x) {
  return exp2_plus(at_least(x * splat(log2_e), splat(-127)), 0);
}

/// numerator / (1 + 2^exponent)
HWY_INLINE Vector over_one_plus_exp2(Vector numerator, Vector exponent) {
  return numerator / exp2_plus(clip(exponent, -127, 128), 1);
}

HWY_INLINE Vector sigmoid(Vector x) { return over_one_plus_exp2(splat(1), x * splat(-log2_e)); }
HWY_INLINE Vector silu(Vector x) { return over_one_plus_exp2(x, x * splat(-log2_e)); }

/// A quotient of polynomials, with a relative error of 3e-8. It has passed 1 by the time it is cut
/// off.
HWY_INLINE Vector tanh(Vector x) {
  const Vector size = at_most(hn::Abs(x), splat(11));
  const Vector square = size * size;
  const Vector above =
      polynomial(square, 1.0F, 0.133839801F, 0.00349899638F, 2.06612694e-05F, 1.34198315e-08F);
  const Vector below =
      polynomial(square, 1.0F, 0.46717301F, 0.0258902088F, 0.000329103903F, 7.80473329e-07F);
  return hn::CopySignToAbs(at_most(size * above / below, splat(1)), x);
}

/// The normal distribution's mass beyond `distance` >= 0. Absolute error 2e-7.
HWY_INLINE Vector normal_tail(Vector distance) {
  const Vector log2_tail = polynomial(distance, -1.0F, -1.15112184F, -0.459041522F, -0.0530276567F,
                                      0.00782349828F, -0.000689339569F, 2.38614101e-05F);
  return hn::IfThenZeroElse(hn::Gt(distance, splat(5.6F)), exp2_plus(log2_tail, 0));
}

HWY_INLINE Vector erf(Vector x) {
  const Vector size = hn::Abs(x);
  const Vector near =
      x * polynomial(x * x, 1.12837917F, -0.376126258F, 0.112835852F, -0.0268538127F,
                     0.00518832885F, -0.00080102027F, 7.85388858e-05F);
  const Vector far =
      hn::NegMulAdd(splat(2), normal_tail(size * splat(std::numbers::sqrt2_v<float>)), splat(1));
  return hn::IfThenElse(hn::Lt(size, splat(1)), near, hn::CopySign(far, x));
}

HWY_INLINE Vector gelu(Vector x) {
  const Vector tail = normal_tail(hn::Abs(x));
  return x * hn::IfThenElse(hn::Lt(x, splat(0)), tail, splat(1) - tail);
}

/// (1 + tanh(u)) / 2 is sigmoid(2u).
HWY_INLINE Vector gelu_tanh(Vector x) {
  constexpr float slope = -2 * 0.797884561F * log2_e;
  return over_one_plus_exp2(x, x * polynomial(x * x, slope, 0.044715F * slope));
}

HWY_INLINE Vector hard_swish(Vector x) { return x * (clip(x + splat(3), 0, 6) * splat(1.0F / 6)); }

}  // namespace tercel::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
