// The sum of four products of bytes in each word, which Highway 1.0 lacks.

#if defined(TERCEL_SIMD_QUADS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TERCEL_SIMD_QUADS_INL_H
#undef TERCEL_SIMD_QUADS_INL_H
#else
#define TERCEL_SIMD_QUADS_INL_H
#endif

#include "backends/cpu/simd/narrow-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercel::cpu::HWY_NAMESPACE {

inline constexpr bool may_have_byte_dot = HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_NEON;

#if HWY_TARGET == HWY_NEON
/// Arm's dot product, whose bytes are signed on both sides. It adds to integer sums.
HWY_INLINE void accumulate_signed_quads(Vector& sums, Vector a, Vector b) {
  asm(
#if !defined(__ARM_FEATURE_DOTPROD)
      ".arch armv8.2-a+dotprod\n\t"  // for the assembler alone: the compiler keeps to the baseline
#endif
      "sdot %0.4s, %1.16b, %2.16b"
      : "+w"(sums.raw)
      : "w"(a.raw), "w"(b.raw));
}
#endif

/// For unsigned bytes below 128, with which a sum of two products fits in 16 bits.
HWY_INLINE Words quad_sums(Words unsigned_bytes, Words signed_bytes) {
#if HWY_TARGET == HWY_AVX3
  return {_mm512_madd_epi16(_mm512_maddubs_epi16(unsigned_bytes.raw, signed_bytes.raw),
                            _mm512_set1_epi16(1))};
#elif HWY_TARGET == HWY_AVX2
  return {_mm256_madd_epi16(_mm256_maddubs_epi16(unsigned_bytes.raw, signed_bytes.raw),
                            _mm256_set1_epi16(1))};
#elif HWY_TARGET == HWY_SSE4
  return {
      _mm_madd_epi16(_mm_maddubs_epi16(unsigned_bytes.raw, signed_bytes.raw), _mm_set1_epi16(1))};
#elif HWY_TARGET == HWY_NEON
  const int8x16_t a = vreinterpretq_s8_s32(unsigned_bytes.raw);
  const int8x16_t b = vreinterpretq_s8_s32(signed_bytes.raw);
  return Words(
      vpaddlq_s16(vpaddq_s16(vmull_s8(vget_low_s8(a), vget_low_s8(b)), vmull_high_s8(a, b))));
#else
  Words sums = splat_word(0);
  for (int shift = 0; shift < 32; shift += 8) {
    sums += hn::ShiftRight<24>(hn::ShiftLeftSame(unsigned_bytes, shift)) *
            hn::ShiftRight<24>(hn::ShiftLeftSame(signed_bytes, shift));
  }
  return sums;
#endif
}

/// Adds to integer sums. The unsigned bytes use their low `Bits`. `Native` takes a dot product.
template <int Bits, bool Native>
HWY_INLINE void accumulate_quads(Vector& sums, Vector unsigned_bytes, Vector signed_bytes) {
#if HWY_TARGET == HWY_AVX3
  if constexpr (Native) {
    // As words, or GCC keeps each sum as both types, and spills them.
    Words total = words_of(sums);
    asm("vpdpbusd %2, %1, %0" : "+v"(total.raw) : "v"(unsigned_bytes.raw), "v"(signed_bytes.raw));
    sums = as_vector(total);
    return;
  }
#elif HWY_TARGET == HWY_NEON
  if constexpr (Native && Bits < 8) {
    accumulate_signed_quads(sums, unsigned_bytes, signed_bytes);
    return;
  }
#endif
  Words low = words_of(unsigned_bytes);
  Words total = words_of(sums);
  if constexpr (Bits == 8) {
    const Words high = hn::And(hn::ShiftRight<7>(low), splat_word(0x01010101));
    total += hn::ShiftLeft<7>(quad_sums(high, words_of(signed_bytes)));
    low = hn::And(low, splat_word(0x7F7F7F7F));
  }
  sums = as_vector(total + quad_sums(low, words_of(signed_bytes)));
}

}  // namespace tercel::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
