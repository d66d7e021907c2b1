// Products of words that hold several narrow elements: 8-bit integers, and bfloat16.
//
// Each instruction that Highway 1.0 lacks stands beside its portable form.

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/word_products.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/quads-inl.h"
#include "backends/cpu/simd/word_tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercel::cpu::HWY_NAMESPACE {
namespace {

// Words as pairs of 16-bit integers.
#if (HWY_ARCH_X86 && HWY_TARGET <= HWY_SSSE3) || HWY_TARGET == HWY_NEON
constexpr hn::Repartition<int16_t, Tag> half_tag;

HWY_INLINE Words load_byte_pairs(const std::byte* from) {
  constexpr hn::Rebind<int8_t, decltype(half_tag)> bytes;
  return hn::BitCast(
      word_tag, hn::PromoteTo(half_tag, hn::LoadU(bytes, reinterpret_cast<const int8_t*>(from))));
}

HWY_INLINE Words add_pairs(Words a, Words b) {
  return hn::BitCast(word_tag, hn::BitCast(half_tag, a) + hn::BitCast(half_tag, b));
}

/// sum += a.low * b.low + a.high * b.high
HWY_INLINE void accumulate_pairs(Words& sum, Words a, Words b) {
#if HWY_TARGET == HWY_NEON
  const int16x8_t x = vreinterpretq_s16_s32(a.raw);
  const int16x8_t y = vreinterpretq_s16_s32(b.raw);
  sum += Words(vpaddq_s32(vmull_s16(vget_low_s16(x), vget_low_s16(y)), vmull_high_s16(x, y)));
#elif HWY_TARGET <= HWY_AVX2
  asm("vpmaddwd %2, %1, %1\n\tvpaddd %1, %0, %0" : "+v"(sum.raw), "+v"(a.raw) : "v"(b.raw));
#else
  sum += Words{_mm_madd_epi16(a.raw, b.raw)};
#endif
}
#else
HWY_INLINE Words low_half(Words x) { return hn::ShiftRight<16>(hn::ShiftLeft<16>(x)); }
HWY_INLINE Words high_half(Words x) { return hn::ShiftRight<16>(x); }
HWY_INLINE Words pair_of(Words low, Words high) {
  return hn::Or(hn::And(low, splat_word(0xFFFF)), hn::ShiftLeft<16>(high));
}

HWY_INLINE Words load_byte_pairs(const std::byte* from) {
  const Words both = load_words(reinterpret_cast<const int16_t*>(from));
  return pair_of(hn::ShiftRight<24>(hn::ShiftLeft<24>(both)), hn::ShiftRight<8>(both));
}

HWY_INLINE Words add_pairs(Words a, Words b) {
  return pair_of(low_half(a) + low_half(b), high_half(a) + high_half(b));
}

HWY_INLINE void accumulate_pairs(Words& sum, Words a, Words b) {
  sum += low_half(a) * low_half(b) + high_half(a) * high_half(b);
}
#endif

/// Bytes widened to 16 bits, since AVX2's own product of bytes saturates. The multiplier is then
/// the narrow place, and Winograd's inner product halves its work:
///   a0 b0 + a1 b1 = (a0 + b1)(a1 + b0) - a0 a1 - b0 b1.
/// The sums of a0 a1 and of b0 b1 are made beforehand, and take up the last two words of each.
struct BytePairs {
  static constexpr bool finishes = false;
  /// With its two words of A, four of B and two to work in, a taller tile would spill.
  static constexpr int most_rows = 4;

  template <int Rows, int Vectors>
  static HWY_INLINE void sum(const PanelProduct& p, int64_t row, Prefetcher& prefetcher,
                             Vector (&results)[Rows][Vectors]) {
    constexpr int64_t row_bytes = 2 * Vectors * lanes;
    const auto* b = static_cast<const std::byte*>(p.b);
    const int64_t words = p.runs[0].length - 2;
    const float* a[Rows];
    Words sums[Rows][Vectors];
    TERCEL_UNROLL for (int i = 0; i < Rows * Vectors; ++i) {
      a[i / Vectors] = p.a + p.a_rows[row + i / Vectors];
      const Vector of_columns =
          load(reinterpret_cast<const float*>(b + words * row_bytes) + i % Vectors * lanes);
      sums[i / Vectors][i % Vectors] =
          hn::Neg(words_of(splat(a[i / Vectors][words])) + words_of(of_columns));
    }
    const auto advance = [&](int64_t k) __attribute__((always_inline)) {
      Words weights[2][Vectors];
      TERCEL_UNROLL for (int i = 0; i < 2 * Vectors; ++i) {
        weights[i / Vectors][i % Vectors] = load_byte_pairs(b + k * row_bytes + 2 * i * lanes);
      }
      TERCEL_UNROLL for (int r = 0; r < Rows; ++r) {
        const Words first = words_of(splat(a[r][k]));
        const Words second = words_of(splat(a[r][k + 1]));
        TERCEL_UNROLL for (int v = 0; v < Vectors; ++v) {
          accumulate_pairs(sums[r][v], add_pairs(first, weights[1][v]),
                           add_pairs(second, weights[0][v]));
        }
      }
    };
    const int64_t part = Rows <= streaming_rows ? words / 2 / unroll * 2 : 0;
    for (int64_t k = 0; k < part; k += 2) {
      TERCEL_UNROLL for (int stream = 0; stream < unroll; ++stream) advance(k + stream * part);
    }
    for (int64_t k = unroll * part; k < words; k += 2) {
      TERCEL_UNROLL for (int i = 0; i < (Vectors * lanes + 31) / 32; ++i) prefetcher.fetch();
      advance(k);
    }
    TERCEL_UNROLL for (int i = 0; i < Rows * Vectors; ++i) {
      results[i / Vectors][i % Vectors] = as_vector(sums[i / Vectors][i % Vectors]);
    }
  }
};

struct BFloat16Pairs : Floats {
  static constexpr bool finishes = false;

  static HWY_INLINE void accumulate(Vector& sum, Vector a, Vector b) {
    const auto first = [](Vector v) { return as_vector(hn::ShiftLeft<16>(words_of(v))); };
    const auto second = [](Vector v) {
      return as_vector(hn::And(words_of(v), splat_word(-0x10000)));
    };
    sum = hn::MulAdd(second(a), second(b), hn::MulAdd(first(a), first(b), sum));
  }
};

#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_NEON
/// A's bytes are made unsigned for x86, or signed for Arm, as they are read.
template <bool IsSigned>
struct ByteQuads : Floats, Finishing<true> {
  using Finishing::finishes;

  static HWY_INLINE Vector add(Vector a, Vector b) { return as_vector(words_of(a) + words_of(b)); }
  static HWY_INLINE void accumulate(Vector& sum, Vector a, Vector b) {
    const Vector flipped = as_vector(hn::Xor(words_of(a), splat_word(~0x7F7F7F7F)));
#if HWY_TARGET == HWY_NEON
    accumulate_signed_quads(sum, IsSigned ? a : flipped, b);
#else
    accumulate_quads<8, true>(sum, IsSigned ? flipped : a, b);
#endif
  }
};

bool multiply_quads(const PanelProduct& product, const WordFinish& finish) {
  return product.a_is_signed ? multiply_and_finish<ByteQuads<true>>(product, finish)
                             : multiply_and_finish<ByteQuads<false>>(product, finish);
}
#endif

#if HWY_TARGET == HWY_AVX3
struct NativeBFloat16Pairs : Floats, Finishing<false> {
  using Finishing::finishes;

  static HWY_INLINE void accumulate(Vector& sum, Vector a, Vector b) {
    asm("vdpbf16ps %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
  }
};
#endif

/// Calls `convert(from, to, length)` for each run of each row, over zeros in its last words.
template <class From, class To, int LastWords = 1, class Convert>
HWY_INLINE void stage(const Staging& staging, const Convert& convert) {
  const auto [source, offsets, rows, runs, words, row_words, flips] = staging;
  for (int64_t r = 0; r < rows; ++r) {
    std::fill_n(words + (r + 1) * row_words - LastWords, LastWords, 0.0F);
    To* to = reinterpret_cast<To*>(words + r * row_words);
    for (const Run& run : runs) {
      convert(static_cast<const From*>(source) + offsets[r] + run.offset, to, run.length);
      to += run.length;
    }
  }
}

/// Whole vectors, the last of which overlaps the one before. Short runs take narrower ones.
template <class To, size_t Lanes = lanes * sizeof(float) / sizeof(To)>
HWY_INLINE void widen_bytes(const uint8_t* from, To* to, int64_t length, uint8_t flip) {
  constexpr hn::CappedTag<To, Lanes> wide;
  constexpr hn::Rebind<uint8_t, decltype(wide)> narrow;
  constexpr auto step = static_cast<int64_t>(hn::MaxLanes(wide));
  if (length < step) {
    if constexpr (step > 1) widen_bytes<To, step == 8 ? 1 : step / 2>(from, to, length, flip);
    return;
  }
  for (int64_t next = 0; next < length; next += step) {
    const int64_t i = std::min(next, length - step);
    const auto bytes = hn::Xor(hn::LoadU(narrow, from + i), hn::Set(narrow, flip));
    if constexpr (sizeof(To) == 1) {
      hn::StoreU(bytes, wide, to + i);
    } else {
      hn::StoreU(hn::PromoteTo(wide, bytes), wide, to + i);
    }
  }
}

template <class To>
HWY_FLATTEN void stage_bytes(const Staging& staging) {
  const uint8_t flip = staging.flips_sign ? 0x80 : 0;
  stage<uint8_t, To, sizeof(To) == 1 ? 1 : 4>(
      staging,
      [flip](const uint8_t* from, To* to, int64_t length) { widen_bytes(from, to, length, flip); });
}

#if HWY_TARGET == HWY_AVX3
/// Short runs, a few pixels of a few channels, are each copied for all rows in turn, under one
/// mask. The zeros after the last complete its word.
void stage_byte_quads(const Staging& staging) {
  const auto [source, offsets, rows, runs, words, row_words, flips] = staging;
  if (std::ranges::any_of(runs, [](const Run& run) { return run.length > 60; })) {
    stage_bytes<uint8_t>(staging);
    return;
  }
  int64_t place = 0;
  const auto copy = [&](auto d, const Run& run) {
    const auto read = hn::FirstN(d, run.length);
    const auto written = hn::FirstN(d, std::min<int64_t>(hn::Lanes(d), 4 * row_words - place));
    const auto flip = hn::IfThenElseZero(read, hn::Set(d, flips ? 0x80 : 0));
    const uint8_t* from = static_cast<const uint8_t*>(source) + run.offset;
    uint8_t* to = reinterpret_cast<uint8_t*>(words) + place;
    for (int64_t r = 0; r < rows; ++r, to += 4 * row_words) {
      hn::BlendedStore(hn::Xor(hn::MaskedLoad(read, d, from + offsets[r]), flip), written, d, to);
    }
    place += run.length;
  };
  for (const Run& run : runs) {
    if (run.length <= 12) {
      copy(hn::FixedTag<uint8_t, 16>(), run);
    } else if (run.length <= 28) {
      copy(hn::FixedTag<uint8_t, 32>(), run);
    } else {
      copy(hn::FixedTag<uint8_t, 64>(), run);
    }
  }
}
#elif HWY_TARGET == HWY_NEON
constexpr auto stage_byte_quads = stage_bytes<uint8_t>;
#endif

HWY_FLATTEN void stage_byte_pairs(const Staging& staging) {
  stage_bytes<int16_t>(staging);
  const int64_t words = staging.row_words - 2;
  for (int64_t r = 0; r < staging.rows; ++r) {
    float* row = staging.words + r * staging.row_words;
    Words sums = splat_word(0);
    // Each word times the next, of which the even lanes count.
    const Words is_even = hn::And(hn::Iota(word_tag, 0), splat_word(1)) - splat_word(1);
    for (int64_t i = 0; i < words; i += std::max<int64_t>(lanes, 2)) {
      accumulate_pairs(sums, hn::And(words_of(load(row + i, words - i)), is_even),
                       words_of(load(row + i + 1, words - i)));
    }
    store(as_vector(hn::SumOfLanes(word_tag, sums)), row + words, 1);
  }
}

template <bool Native>
HWY_FLATTEN void stage_bf16(const Staging& staging) {
  stage<float, uint16_t>(staging, [](const float* from, uint16_t* to, int64_t length) {
    for_each_vector(length, [&](int64_t i, int64_t n) {
#if HWY_TARGET == HWY_AVX3
      if constexpr (Native) {
        __m256i halves;
        asm("vcvtneps2bf16 %1, %0" : "=v"(halves) : "v"(load(from + i, n).raw));
        _mm256_mask_storeu_epi16(to + i, _bzhi_u32(0xFFFF, n), halves);
        return;
      }
#endif
      store_words(to_bf16(load(from + i, n)), to + i, n);
    });
  });
}

/// Calls `element(row, column)` for the rows that go into each word, and joins what it gives.
template <int Depth, int Bits, class Element>
HWY_INLINE void interleave(int64_t rows, int64_t width, void* words, const Element& element) {
  for (int64_t row = 0; row < rows; row += Depth) {
    for (int64_t column = 0; column < width; column += lanes) {
      Words word = splat_word(0);
      TERCEL_UNROLL for (int i = 0; i < Depth; ++i) {
        if (row + i < rows)
          word = hn::Or(word, hn::ShiftLeftSame(element(row + i, column), i * Bits));
      }
      const int64_t index = row / Depth * width + column;
      if constexpr (Depth * Bits == 16) {
        store_words(word, static_cast<uint16_t*>(words) + index);
      } else {
        hn::StoreU(word, word_tag, static_cast<int32_t*>(words) + index);
      }
    }
  }
}

template <int Depth>
HWY_FLATTEN void interleave_bytes(const void* panel, int64_t rows, int64_t width, bool flips_sign,
                                  void* words, int32_t* column_sums) {
  std::fill_n(column_sums, width, 0);
  interleave<Depth, 8>(rows, width, words, [&](int64_t row, int64_t column) {
    const Words byte =
        hn::Xor(load_words(static_cast<const uint8_t*>(panel) + row * width + column),
                splat_word(flips_sign ? 0x80 : 0));
    const Words value = hn::ShiftRight<24>(hn::ShiftLeft<24>(byte));
    hn::StoreU(hn::LoadU(word_tag, column_sums + column) + value, word_tag, column_sums + column);
    return byte;
  });
}

HWY_FLATTEN void interleave_byte_pairs(const void* panel, int64_t rows, int64_t width,
                                       bool flips_sign, void* words, int32_t* column_sums) {
  auto* packed = static_cast<std::byte*>(words);
  const int64_t count = (rows + 3) / 4 * 2;
  std::fill_n(packed + (count - 1) * 2 * width, 2 * width, std::byte{0});
  interleave_bytes<2>(panel, rows, width, flips_sign, words, column_sums);
  for (int64_t column = 0; column < width; column += lanes) {
    const auto word = [&](int64_t k) { return load_byte_pairs(packed + 2 * (k * width + column)); };
    Words sums = splat_word(0);
    for (int64_t k = 0; k < count; k += 2) accumulate_pairs(sums, word(k), word(k + 1));
    store(as_vector(sums), reinterpret_cast<float*>(packed + 2 * count * width) + column);
  }
}

HWY_FLATTEN void interleave_bf16(const void* panel, int64_t rows, int64_t width, bool, void* words,
                                 int32_t*) {
  interleave<2, 16>(rows, width, words, [&](int64_t row, int64_t column) {
    return to_bf16(load(static_cast<const float*>(panel) + row * width + column));
  });
}

HWY_FLATTEN uint32_t sum_bytes(const uint8_t* bytes, int64_t count) {
  Words sums = splat_word(0);
  for_each_vector(count, [&](int64_t i, int64_t n) { sums += load_words(bytes + i, n); });
  return hn::GetLane(hn::SumOfLanes(word_tag, sums));
}

void provide_word_products(Routines& routines) {
  routines.sum_bytes = sum_bytes;
  routines.bytes = {
      2, 2, stage_byte_pairs, interleave_byte_pairs, multiply_bare<BytePairs, BytePairs::most_rows>,
      2};
  routines.bf16 = {2, 4, stage_bf16<false>, interleave_bf16,
                   multiply_bare<BFloat16Pairs, streaming_rows>};
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_NEON
  if (routines.has_byte_dot) {
    routines.bytes = {4, 4, stage_byte_quads, interleave_bytes<4>, multiply_quads};
    routines.bytes.a_shift = HWY_TARGET == HWY_NEON ? 128 : 0;
  }
#endif
#if HWY_TARGET == HWY_AVX3
  if (routines.has_bf16_dot) {
    routines.bf16 = {2, 4, stage_bf16<true>, interleave_bf16,
                     multiply_and_finish<NativeBFloat16Pairs>};
  }
#endif
}

}  // namespace
}  // namespace tercel::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
TERCEL_DISPATCH(provide_word_products)
#endif
