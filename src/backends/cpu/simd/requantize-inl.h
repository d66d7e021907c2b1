// The usual end of a quantized layer: sums to bytes, a whole row of a panel at a time.

#if defined(TERCEL_SIMD_REQUANTIZE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TERCEL_SIMD_REQUANTIZE_INL_H
#undef TERCEL_SIMD_REQUANTIZE_INL_H
#else
#define TERCEL_SIMD_REQUANTIZE_INL_H
#endif

#include <cmath>
#include <tuple>

#include "backends/cpu/simd/narrow-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercel::cpu::HWY_NAMESPACE {

/// A `WordFinish` with its scales multiplied out, so that values are in steps of the result.
/// Clipping and saturation keep the order of numbers, so they become one pair of bounds.
class Requantizer {
 public:
  HWY_INLINE explicit Requantizer(const WordFinish& f)
      : results_(static_cast<uint8_t*>(f.results)),
        residual_(f.byte_residual),
        stride_(f.result_stride),
        columns_(f.columns),
        are_integers_(f.column_sums != nullptr) {
    const Finish& floats = f.floats;
    const ByteCoding& out = f.result_coding;
    const ByteCoding& mid = f.rounding;
    applies_ = out.is_present && f.row_sums == nullptr && floats.residual == nullptr &&
               !floats.residual_last && mid.is_present == (residual_ != nullptr) &&
               (are_integers_ || !mid.is_present) && out.scale > 0;
    if (!applies_) return;

    // Nothing may overflow on its way, or be NaN.
    constexpr float largest = 0x1p60F;
    const Vector inverse = splat(mid.is_present ? mid.inverse : out.inverse);
    for (int64_t i = 0; i < columns_; i += lanes) {
      const Vector scale =
          (floats.scale != nullptr ? load(floats.scale + i, columns_ - i) : splat(1)) * inverse;
      const Vector bias =
          (floats.bias != nullptr ? load(floats.bias + i, columns_ - i) : splat(0)) * inverse;
      applies_ &= hn::AllTrue(tag, hn::Abs(scale) + hn::Abs(bias) < splat(largest));
      store(scale, scales_ + i);
      store(bias, biases_ + i);
      if (f.column_sums == nullptr) continue;
      store(as_vector(hn::LoadU(word_tag, f.column_sums + i) * splat_word(f.a_zero)),
            column_terms_ + i);
    }

    const float least = out.lowest() - out.zero;
    const auto bound = [&](float x) { return std::clamp(x * out.inverse, least, least + 255); };
    steps_.high = floats.clips ? bound(floats.unary.beta) : least + 255;
    steps_.low = static_cast<int32_t>(
        std::rint(std::min(floats.clips ? bound(floats.unary.alpha) : least, steps_.high)));
    steps_.zero = static_cast<int32_t>(out.zero);
    if (!mid.is_present) return;
    const ByteCoding& other = f.residual_coding;
    steps_.mid_low = round_shift + mid.lowest() - mid.zero;
    steps_.mid_scale = mid.scale * out.inverse;
    steps_.residual_scale = other.scale * out.inverse;
    steps_.residual_bias = (other.lowest() - other.zero) * steps_.residual_scale;
    steps_.residual_flip = other.is_signed ? 0x80 : 0;
    applies_ &= std::abs(steps_.mid_scale) + std::abs(steps_.residual_scale) < largest;
  }

  bool applies() const { return applies_; }
  bool has_residual() const { return residual_ != nullptr; }

  HWY_INLINE void prefetch_row(int64_t row) const {
    constexpr int64_t ahead = 2 * tile_rows;
    __builtin_prefetch(results_ + (row + ahead) * stride_, 1);
    if (has_residual()) __builtin_prefetch(residual_ + (row + ahead) * stride_);
  }

  /// The rows of `sums` lie a panel's width apart, and the columns fill `Vectors`.
  template <int Vectors>
  HWY_INLINE void store_rows(const float* sums, int64_t first, int64_t count) const {
    if (has_residual()) {
      store_each<Vectors, true, true>(sums, first, count);
    } else if (are_integers_) {
      store_each<Vectors, true, false>(sums, first, count);
    } else {
      store_each<Vectors, false, false>(sums, first, count);
    }
  }

 private:
  /// `mid` is the coding that the sums are rounded to before a residual is added.
  struct Steps {
    float high = 0;
    int32_t low = 0;
    int32_t zero = 0;
    float mid_low = 0;
    float mid_scale = 0;
    float residual_scale = 0;
    float residual_bias = 0;
    int32_t residual_flip = 0;

    HWY_INLINE Vector with_residual(Vector x, Words bytes) const {
      x = hn::Min(hn::Max(x + splat(round_shift), splat(mid_low)), splat(mid_low + 255)) -
          splat(round_shift);
      const Vector other = hn::ConvertTo(tag, hn::Xor(bytes, splat_word(residual_flip)));
      return hn::MulAdd(x, splat(mid_scale),
                        hn::MulAdd(other, splat(residual_scale), splat(residual_bias)));
    }
  };

  // Inlined into a tile, it would push the sums out of their registers.
  template <int Vectors, bool AreIntegers, bool HasResidual>
  HWY_NOINLINE void store_each(const float* sums, int64_t first, int64_t count) const {
    const Steps own = steps_;  // or each store of bytes might have changed them
    const auto [results, residual, stride, columns] =
        std::tuple(results_, residual_, stride_, columns_);
    Vector scales[Vectors];
    Vector biases[Vectors];
    Words terms[Vectors];
    TERCEL_UNROLL for (int v = 0; v < Vectors; ++v) {
      scales[v] = load(scales_ + v * lanes);
      biases[v] = load(biases_ + v * lanes);
      if constexpr (AreIntegers) terms[v] = words_of(load(column_terms_ + v * lanes));
    }
    for (int64_t at = first * stride; count > 0; --count, at += stride, sums += panel_width) {
      Words words[Vectors];
      TERCEL_UNROLL for (int v = 0; v < Vectors; ++v) {
        Vector x = load(sums + v * lanes);
        if constexpr (AreIntegers) x = hn::ConvertTo(tag, words_of(x) - terms[v]);
        x = hn::MulAdd(x, scales[v], biases[v]);
        if constexpr (HasResidual) {
          x = own.with_residual(x, load_words(residual + at + v * lanes,
                                              v + 1 < Vectors ? lanes : columns - v * lanes));
        }
        words[v] = nearest_word(hn::Min(x, splat(own.high)));
      }
      store_bytes(words, own.low, own.zero, results + at, columns);
    }
  }

  /// What is too far below zero gives the least word, which x86 does by itself.
  static HWY_INLINE Words nearest_word(Vector x) {
#if HWY_TARGET == HWY_AVX3
    return {_mm512_cvtps_epi32(x.raw)};
#elif HWY_TARGET == HWY_AVX2
    return {_mm256_cvtps_epi32(x.raw)};
#else
    return hn::NearestInt(x);
#endif
  }

  /// The low bytes of max(steps, low) + zero.
  template <int Vectors>
  static HWY_INLINE void store_bytes(const Words (&steps)[Vectors], int32_t low, int32_t zero,
                                     uint8_t* to, int64_t columns) {
#if HWY_TARGET == HWY_AVX3
    // Once `low` is taken off, the packing's own saturation is the lower bound.
    const auto pair = [&](int first) {
      const __m512i halves =
          _mm512_packs_epi32(steps[first].raw, steps[std::min(first + 1, Vectors - 1)].raw);
      return _mm512_subs_epi16(halves, _mm512_set1_epi16(static_cast<int16_t>(low)));
    };
    const __m512i order = _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
    __m512i bytes =
        _mm512_permutexvar_epi32(order, _mm512_packus_epi16(pair(0), pair(Vectors > 2 ? 2 : 0)));
    bytes = _mm512_add_epi8(bytes, _mm512_set1_epi8(static_cast<char>(low + zero)));
    // A store that crosses a line is slow, even in the part that is masked off.
    const uint64_t mask = _bzhi_u64(~uint64_t{0}, columns);
    if constexpr (Vectors == 1) _mm_mask_storeu_epi8(to, mask, _mm512_castsi512_si128(bytes));
    if constexpr (Vectors == 2) _mm256_mask_storeu_epi8(to, mask, _mm512_castsi512_si256(bytes));
    if constexpr (Vectors > 2) _mm512_mask_storeu_epi8(to, mask, bytes);
#else
    TERCEL_UNROLL for (int v = 0; v < Vectors; ++v) {
      const Words byte =
          hn::And(hn::Max(steps[v], splat_word(low)) + splat_word(zero), splat_word(0xFF));
      store_words(byte, to + v * lanes, v + 1 < Vectors ? lanes : columns - v * lanes);
    }
#endif
  }

  HWY_ALIGN float scales_[panel_width];
  HWY_ALIGN float biases_[panel_width];
  HWY_ALIGN float column_terms_[panel_width];
  uint8_t* results_;
  const uint8_t* residual_;
  int64_t stride_;
  int64_t columns_;
  bool are_integers_;
  bool applies_;
  Steps steps_;
};

}  // namespace tercel::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
