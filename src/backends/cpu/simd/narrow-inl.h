// Elements narrower than a float, one to a lane.

#if defined(TERCEL_SIMD_NARROW_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TERCEL_SIMD_NARROW_INL_H
#undef TERCEL_SIMD_NARROW_INL_H
#else
#define TERCEL_SIMD_NARROW_INL_H
#endif

#include "backends/cpu/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercel::cpu::HWY_NAMESPACE {

using WordTag = hn::RebindToSigned<Tag>;
using Words = hn::Vec<WordTag>;

inline constexpr WordTag word_tag;

HWY_INLINE Words words_of(Vector v) { return hn::BitCast(word_tag, v); }
HWY_INLINE Vector as_vector(Words words) { return hn::BitCast(tag, words); }
HWY_INLINE Words splat_word(int32_t value) { return hn::Set(word_tag, value); }

/// `count` 8- or 16-bit integers, extended to words.
template <class T>
HWY_INLINE Words load_words(const T* from, int64_t count = lanes) {
  constexpr hn::Rebind<T, Tag> narrow;
  if (HWY_LIKELY(count >= lanes)) return hn::PromoteTo(word_tag, hn::LoadU(narrow, from));
#if HWY_TARGET == HWY_AVX3
  const auto mask = static_cast<__mmask16>(_bzhi_u32(0xFFFF, std::max<int64_t>(count, 0)));
  if constexpr (sizeof(T) == 1) {
    return hn::PromoteTo(word_tag, hn::Vec<decltype(narrow)>{_mm_maskz_loadu_epi8(mask, from)});
  }
#endif
  T padded[lanes] = {};
  for (int64_t i = 0; i < lanes - 1; ++i) padded[i] = i < count ? from[i] : 0;
  return hn::PromoteTo(word_tag, hn::LoadU(narrow, padded));
}

/// `count` words, saturated to `T`.
template <class T>
HWY_INLINE void store_words(Words words, T* to, int64_t count = lanes) {
  constexpr hn::Rebind<T, Tag> narrow;
  if (HWY_LIKELY(count >= lanes)) {
    hn::StoreU(hn::DemoteTo(narrow, words), narrow, to);
    return;
  }
  T padded[lanes];
  hn::StoreU(hn::DemoteTo(narrow, words), narrow, padded);
  for (int64_t i = 0; i < lanes - 1; ++i) {
    if (i < count) to[i] = padded[i];
  }
}

/// Adding this rounds to a whole number, halves to even, up to magnitudes of 2^22.
inline constexpr float round_shift = 0x1.8p23F;

/// Stores round(x * factor) + zero as `T`, saturated, with NaN as 0.
template <class T>
HWY_INLINE void store_quantized(Vector x, Vector factor, Words zero, T* to, int64_t count) {
  // The sum's low bits are the integer. Its bits keep their order as long as it is not negative.
  // The upper bound is for Highway 1.0, which takes words from 32,768 to 33,022 for small bytes.
  const Vector sum = clip(hn::MulAdd(x, factor, splat(round_shift)), 0, round_shift + 255);
  const Words steps = words_of(sum) + (zero - words_of(splat(round_shift)));
  store_words(hn::IfThenZeroElse(hn::RebindMask(word_tag, hn::IsNaN(sum)), steps), to, count);
}

template <class T>
HWY_INLINE Vector load_as_floats(const T* from, int64_t count) {
  return hn::ConvertTo(tag, load_words(from, count));
}

HWY_INLINE Vector load_bf16(const void* from, int64_t count = lanes) {
  return as_vector(hn::ShiftLeft<16>(load_words(static_cast<const uint16_t*>(from), count)));
}

/// The nearest bfloat16, in the low half of each word.
HWY_INLINE Words to_bf16(Vector x) {
  const Words bits =
      words_of(hn::IfThenElse(hn::IsNaN(x), splat(std::numeric_limits<float>::quiet_NaN()), x));
  const Words odd = hn::And(hn::ShiftRight<16>(bits), splat_word(1));
  return hn::And(hn::ShiftRight<16>(bits + splat_word(0x7FFF) + odd), splat_word(0xFFFF));
}

/// Where the processor does not convert half precision, Highway mistakes infinity and NaN.
inline constexpr bool converts_f16 = (is_x86_vector && lanes >= 8) || HWY_TARGET == HWY_NEON;

template <class D = Tag>
HWY_INLINE Vector load_f16(const void* from) {
  if constexpr (converts_f16) {
    const hn::Rebind<hwy::float16_t, D> narrow;
    return hn::PromoteTo(D(), hn::LoadU(narrow, static_cast<const hwy::float16_t*>(from)));
  } else {
    float wide[lanes];
    for (int64_t i = 0; i < lanes; ++i) wide[i] = static_cast<const _Float16*>(from)[i];
    return load(wide);
  }
}

}  // namespace tercel::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
