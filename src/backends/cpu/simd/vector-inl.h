// Float vectors, and the few operations on them that Highway 1.0 lacks. Like every -inl.h file, it
// is compiled once for each instruction set.

#if defined(TERCEL_SIMD_VECTOR_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TERCEL_SIMD_VECTOR_INL_H
#undef TERCEL_SIMD_VECTOR_INL_H
#else
#define TERCEL_SIMD_VECTOR_INL_H
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <limits>

#include "backends/cpu/simd/routines.h"

#ifndef TERCEL_UNROLL
/// Arrays of vectors live in registers only if every loop over them is unrolled.
#define TERCEL_UNROLL _Pragma("GCC unroll 32")

/// Defines `provider(target, routines)`, which calls that target's `provider(routines)`.
#define TERCEL_DISPATCH(provider)                                   \
  namespace tercel::cpu {                                           \
  HWY_EXPORT(provider);                                             \
  void provider(int64_t target, Routines& routines) {               \
    hwy::ChosenTarget chosen;                                       \
    chosen.Update(target);                                          \
    constexpr auto& table = HWY_DISPATCH_TABLE(provider);           \
    table[std::size(table) == 1 ? 0 : chosen.GetIndex()](routines); \
  }                                                                 \
  }
#endif

HWY_BEFORE_NAMESPACE();
namespace tercel::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Tag = hn::ScalableTag<float>;
using Vector = hn::Vec<Tag>;

inline constexpr Tag tag;
inline constexpr int64_t lanes = hn::MaxLanes(tag);
inline constexpr bool is_x86_vector = HWY_ARCH_X86 && HWY_TARGET <= HWY_SSSE3;
inline constexpr int panel_vectors = lanes == 16 || HWY_ARCH_ARM_A64 ? 4 : 2;
inline constexpr int64_t panel_width = panel_vectors * lanes;
inline constexpr int64_t floats_per_line = 16;
inline constexpr float infinity = std::numeric_limits<float>::infinity();

HWY_INLINE Vector splat(float value) { return hn::Set(tag, value); }
HWY_INLINE Vector load(const float* from) { return hn::LoadU(tag, from); }
HWY_INLINE void store(Vector v, float* to) { hn::StoreU(v, tag, to); }
HWY_INLINE float sum_of(Vector v) { return hn::GetLane(hn::SumOfLanes(tag, v)); }

HWY_INLINE Vector times_plus(float factor, Vector x, Vector y) {
  return hn::MulAdd(splat(factor), x, y);
}

HWY_INLINE Vector minus_times(Vector y, float factor, Vector x) {
  return hn::NegMulAdd(splat(factor), x, y);
}

/// sum += a * b, in the register that holds the sum. Of x86's three forms of the instruction, GCC
/// likes those that overwrite a factor, and shuffles a full tile's sums around until they spill.
HWY_INLINE void accumulate(Vector& sum, Vector a, Vector b) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  asm("vfmadd231ps %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
#else
  sum = hn::MulAdd(a, b, sum);
#endif
}

/// The same for a number in memory, which on AVX-512 then takes no register.
HWY_INLINE void accumulate_product(Vector& sum, const float& a, Vector b) {
#if HWY_TARGET == HWY_AVX3
  asm("vfmadd231ps %2%{1to16%}, %1, %0" : "+v"(sum.raw) : "v"(b.raw), "m"(a));
#else
  accumulate(sum, splat(a), b);
#endif
}

/// The first `count` lanes, with zeros after. Reads no further.
HWY_INLINE Vector load(const float* from, int64_t count) {
  if (HWY_LIKELY(count >= lanes)) return load(from);
  if constexpr (is_x86_vector && lanes >= 8) {
    return hn::MaskedLoad(hn::FirstN(tag, count), tag, from);
  } else {
    float padded[lanes] = {};
    for (int64_t i = 0; i < lanes - 1; ++i) padded[i] = i < count ? from[i] : 0;
    return load(padded);
  }
}

// By halves, since AVX2's masked store takes some 40 micro-operations on AMD.
template <class D>
HWY_INLINE void store_fewer(D d, hn::Vec<D> v, float* to, int64_t count) {
  if constexpr (hn::MaxLanes(D()) == 16) {
    hn::BlendedStore(v, hn::FirstN(d, count), d, to);
  } else if constexpr (hn::MaxLanes(D()) > 1) {
    constexpr hn::Half<D> half;
    constexpr int64_t half_lanes = hn::MaxLanes(half);
    auto rest = hn::LowerHalf(half, v);
    if (count >= half_lanes) {
      hn::StoreU(rest, half, to);
      rest = UpperHalf(half, v);
      to += half_lanes;
      count -= half_lanes;
    }
    store_fewer(half, rest, to, count);
  }
}

/// The first `count` lanes. Writes no further.
HWY_INLINE void store(Vector v, float* to, int64_t count) {
  if (HWY_LIKELY(count >= lanes)) {
    store(v, to);
  } else {
    store_fewer(tag, v, to, count);
  }
}

/// `v` in the first `count` lanes, and `filler` after.
HWY_INLINE Vector filled(Vector v, int64_t count, float filler) {
  return count >= lanes ? v : hn::IfThenElse(hn::FirstN(tag, count), v, splat(filler));
}

// x86's minimum and maximum give their second operand if either is NaN. Others drop the NaN.

/// NaN if `x` is.
HWY_INLINE Vector at_least(Vector x, Vector bound) {
  if constexpr (is_x86_vector) return hn::Max(bound, x);
  return hn::IfThenElse(hn::Lt(x, bound), bound, x);
}

HWY_INLINE Vector at_most(Vector x, Vector bound) {
  if constexpr (is_x86_vector) return hn::Min(bound, x);
  return hn::IfThenElse(hn::Gt(x, bound), bound, x);
}

HWY_INLINE Vector clip(Vector x, Vector low, Vector high) {
  return at_most(at_least(x, low), high);
}
HWY_INLINE Vector clip(Vector x, float low, float high) { return clip(x, splat(low), splat(high)); }

/// NaN if either is: a lane of all ones is one.
HWY_INLINE Vector maximum(Vector a, Vector b) {
  return hn::Or(at_least(a, b), hn::VecFromMask(tag, hn::IsNaN(b)));
}

HWY_INLINE Vector minimum(Vector a, Vector b) {
  return hn::Or(at_most(a, b), hn::VecFromMask(tag, hn::IsNaN(b)));
}

/// Calls `body(index, count)` over `length` elements, a vector at a time. The count is a constant
/// for all but a last, partial vector. Callers are flattened, so that both calls are inlined.
template <class Body>
HWY_INLINE void for_each_vector(int64_t length, const Body& body) {
  int64_t index = 0;
  for (; index + lanes <= length; index += lanes) body(index, lanes);
  if (index < length) body(index, length - index);
}

}  // namespace tercel::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
