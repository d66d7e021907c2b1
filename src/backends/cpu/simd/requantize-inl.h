// The usual end of a quantized layer: sums to bytes, a tile at a time.

#if defined(TERCEL_SIMD_REQUANTIZE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TERCEL_SIMD_REQUANTIZE_INL_H
#undef TERCEL_SIMD_REQUANTIZE_INL_H
#else
#define TERCEL_SIMD_REQUANTIZE_INL_H
#endif

#include <cmath>

#include "backends/cpu/simd/finish-inl.h"
#include "backends/cpu/simd/narrow-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercel::cpu::HWY_NAMESPACE {

/// What the zero point of A has added to a vector of integer sums.
HWY_INLINE Words column_terms(const WordFinish& f, int64_t column) {
  return hn::LoadU(word_tag, f.column_sums + column) * splat_word(f.a_zero);
}

/// `x`, quantized and dequantized.
HWY_INLINE Vector rounded(Vector x, const ByteCoding& coding) {
  const Vector low = splat(round_shift + coding.lowest() - coding.zero);
  const Vector shifted = hn::MulAdd(x, splat(coding.inverse), splat(round_shift));
  return (clip(shifted, low, low + splat(255)) - splat(round_shift)) * splat(coding.scale);
}

/// The last stage for results that are floats.
HWY_INLINE void activate_results(const WordFinish& f) {
  if (f.floats.activation == nullptr) return;
  constexpr int group = 8;
  int64_t offsets[group];
  for (int i = 0; i < group; ++i) offsets[i] = i * f.result_stride;
  for (int64_t row = 0; row < f.rows; row += group) {
    f.floats.activation({static_cast<float*>(f.results) + row * f.result_stride, offsets,
                         std::min<int64_t>(group, f.rows - row), f.columns},
                        f.floats.unary);
  }
}

#if HWY_TARGET == HWY_AVX3
/// Word `i` of each block of 128 bits goes to block `i`, which undoes what packing does to the
/// order.
HWY_INLINE Words transposed_blocks(Words words) {
  const __m512i order = _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
  return {_mm512_permutexvar_epi32(order, words.raw)};
}
#endif

/// Stores the low bytes of clamp(round(x), low, high) + zero, for a row of a panel.
class ByteBounds {
 public:
#if HWY_TARGET == HWY_AVX3
  // Once `low` is taken off, the packing's own saturation is the lower bound.
  HWY_INLINE ByteBounds(int32_t low, int32_t high, int32_t zero)
      : low_(_mm512_set1_epi16(static_cast<int16_t>(low))),
        span_(_mm512_set1_epi8(static_cast<char>(high - low))),
        first_(_mm512_set1_epi8(static_cast<char>(low + zero))) {}

  template <int Vectors>
  HWY_INLINE void store(const Vector (&row)[Vectors], uint8_t* to, int64_t columns) const {
    const auto word = [&](int v) { return _mm512_cvtps_epi32(row[std::min(v, Vectors - 1)].raw); };
    const auto pair = [&](int first) {
      return _mm512_subs_epi16(_mm512_packs_epi32(word(first), word(first + 1)), low_);
    };
    __m512i bytes =
        transposed_blocks({_mm512_packus_epi16(pair(0), pair(Vectors > 2 ? 2 : 0))}).raw;
    bytes = _mm512_add_epi8(_mm512_min_epu8(bytes, span_), first_);
    // A store that crosses a line is slow, even in the part that is masked off.
    const uint64_t mask = _bzhi_u64(~uint64_t{0}, columns);
    if constexpr (Vectors == 1) _mm_mask_storeu_epi8(to, mask, _mm512_castsi512_si128(bytes));
    if constexpr (Vectors == 2) _mm256_mask_storeu_epi8(to, mask, _mm512_castsi512_si256(bytes));
    if constexpr (Vectors > 2) _mm512_mask_storeu_epi8(to, mask, bytes);
  }

 private:
  __m512i low_;
  __m512i span_;
  __m512i first_;
#else
  HWY_INLINE ByteBounds(int32_t low, int32_t high, int32_t zero)
      : low_(splat(static_cast<float>(low))),
        high_(splat(static_cast<float>(high))),
        zero_(splat_word(zero)) {}

  template <int Vectors>
  HWY_INLINE void store(const Vector (&row)[Vectors], uint8_t* to, int64_t columns) const {
    TERCEL_UNROLL for (int v = 0; v < Vectors; ++v) {
      const Words steps = words_of(hn::Min(hn::Max(row[v], low_), high_) + splat(round_shift));
      store_words(hn::And(steps + zero_, splat_word(0xFF)), to + v * lanes,
                  v + 1 < Vectors ? lanes : columns - v * lanes);
    }
  }

 private:
  Vector low_;
  Vector high_;
  Words zero_;
#endif
};

/// A `WordFinish` with its scales multiplied out, so that values are in steps of the result.
/// Clipping and saturation keep the order of numbers, so they become one pair of bounds.
class Requantizer {
 public:
  HWY_INLINE explicit Requantizer(const WordFinish& f)
      : results_(static_cast<uint8_t*>(f.results)),
        residual_(f.byte_residual),
        stride_(f.result_stride),
        columns_(f.columns) {
    const Finish& floats = f.floats;
    const ByteCoding& out = f.result_coding;
    const ByteCoding& mid = f.rounding;
    applies_ = out.is_present && f.row_sums == nullptr && floats.residual == nullptr &&
               !floats.residual_last && mid.is_present == (residual_ != nullptr) && out.scale > 0;
    if (!applies_) return;

    // Whatever the sums are, each value must fit in a word, and not be NaN.
    constexpr float largest_sum = 0x1p31F;
    constexpr float largest = 0x1.fp30F;
    const Vector inverse = splat(mid.is_present ? mid.inverse : out.inverse);
    for (int64_t i = 0; i < columns_; i += lanes) {
      const Vector scale =
          (floats.scale != nullptr ? load(floats.scale + i, columns_ - i) : splat(1)) * inverse;
      const Vector bias =
          (floats.bias != nullptr ? load(floats.bias + i, columns_ - i) : splat(0)) * inverse;
      applies_ &=
          hn::AllTrue(tag, times_plus(largest_sum, hn::Abs(scale), hn::Abs(bias)) < splat(largest));
      hn::Store(scale, tag, scales_ + i);
      hn::Store(bias, tag, biases_ + i);
    }

    const float least = out.lowest() - out.zero;
    const auto bound = [&](float x) {
      return std::rint(std::clamp(x * out.inverse, least, least + 255));
    };
    const float low = bound(floats.clips ? floats.unary.alpha : -infinity);
    const float high = bound(floats.clips ? floats.unary.beta : infinity);
    applies_ &= !std::isunordered(low, high);  // as an infinite scale makes them
    if (!applies_) return;
    high_ = static_cast<int32_t>(high);
    low_ = static_cast<int32_t>(std::min(low, high));
    zero_ = static_cast<int32_t>(out.zero);
    if (!mid.is_present) return;
    const ByteCoding& other = f.residual_coding;
    mid_low_ = mid.lowest() - mid.zero;
    mid_scale_ = mid.scale * out.inverse;
    residual_scale_ = other.scale * out.inverse;
    residual_bias_ = -other.zero * residual_scale_;
    residual_is_signed_ = other.is_signed;
    applies_ &= 256 * (std::abs(mid_scale_) + std::abs(residual_scale_)) < largest;
  }

  bool applies() const { return applies_; }

  template <int Rows>
  HWY_INLINE void prefetch(int64_t row) const {
    TERCEL_UNROLL for (int r = 0; r < Rows; ++r) {
      __builtin_prefetch(results_ + (row + r) * stride_, 1);
      if (residual_ != nullptr) __builtin_prefetch(residual_ + (row + r) * stride_);
    }
  }

  /// Takes the sums as floats, less their `column_terms`. Each stage goes over the whole tile, so
  /// that few constants need a register at once.
  template <int Rows, int Vectors>
  HWY_INLINE void store(Vector (&sums)[Rows][Vectors], int64_t row) const {
    const int64_t stride = stride_;  // or each store of bytes might have changed them
    const int64_t columns = columns_;
    for_each_sum(sums, [&](Vector& x, int, int v) {
      x = hn::MulAdd(x, load(scales_ + v * lanes), load(biases_ + v * lanes));
    });
    if (residual_ != nullptr) {
      const Vector low = splat(mid_low_);
      const Vector high = splat(mid_low_ + 255);
      for_each_sum(sums, [&](Vector& x, int, int) { x = hn::Round(clip(x, low, high)); });
      if (residual_is_signed_) {
        add_residual(sums, reinterpret_cast<const int8_t*>(residual_) + row * stride);
      } else {
        add_residual(sums, residual_ + row * stride);
      }
    }
    const ByteBounds bounds(low_, high_, zero_);
    uint8_t* results = results_ + row * stride;
    TERCEL_UNROLL for (int r = 0; r < Rows; ++r)
        bounds.store(sums[r], results + r * stride, columns);
  }

 private:
  template <int Rows, int Vectors, class Byte>
  HWY_INLINE void add_residual(Vector (&sums)[Rows][Vectors], const Byte* bytes) const {
    for_each_sum(sums, [&](Vector& x, int r, int v) {
      const Vector other = load_as_floats(bytes + r * stride_ + v * lanes,
                                          v + 1 < Vectors ? lanes : columns_ - v * lanes);
      x = times_plus(mid_scale_, x, times_plus(residual_scale_, other, splat(residual_bias_)));
    });
  }

  HWY_ALIGN float scales_[panel_width];
  HWY_ALIGN float biases_[panel_width];
  uint8_t* results_;
  const uint8_t* residual_;
  int64_t stride_;
  int64_t columns_;
  bool applies_;
  int32_t low_ = 0;
  int32_t high_ = 0;
  int32_t zero_ = 0;
  // Of the coding that the sums are rounded to before a residual is added.
  float mid_low_ = 0;
  float mid_scale_ = 0;
  float residual_scale_ = 0;
  float residual_bias_ = 0;
  bool residual_is_signed_ = false;
};

}  // namespace tercel::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
