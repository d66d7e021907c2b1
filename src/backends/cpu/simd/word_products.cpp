// Products of words that hold several narrow elements: 8-bit integers, and bfloat16.
//
// The instructions that Highway 1.0 lacks are all in this file, each beside its portable form.

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/word_products.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/narrow-inl.h"
#include "backends/cpu/simd/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercel::cpu::HWY_NAMESPACE {
namespace {

struct IntegerSums : Floats {
  static constexpr bool finishes = false;

  static HWY_INLINE Vector add(Vector a, Vector b) { return as_vector(words_of(a) + words_of(b)); }
};

/// A's words hold two bytes, widened to 16 bits, and B's are widened as they are loaded. AVX2's own
/// product of bytes would saturate.
struct BytePairs : IntegerSums {
  static constexpr int64_t column_bytes = 2;

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_SSSE3
  static HWY_INLINE Vector load(const std::byte* b) {
    constexpr hn::Repartition<int16_t, Tag> halves;
    constexpr hn::Rebind<int8_t, decltype(halves)> bytes;
    return hn::BitCast(tag,
                       hn::PromoteTo(halves, hn::LoadU(bytes, reinterpret_cast<const int8_t*>(b))));
  }
#else
  static HWY_INLINE Vector load(const std::byte* b) {
    return as_vector(load_words(reinterpret_cast<const int16_t*>(b)));
  }
#endif

  static HWY_INLINE void accumulate(Vector& sum, Vector a, Vector b) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
    Vector product;
    asm("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0"
        : "+v"(sum.raw), "=&v"(product.raw)
        : "v"(a.raw), "v"(b.raw));
#elif HWY_ARCH_X86 && HWY_TARGET <= HWY_SSSE3
    sum = add(sum, as_vector(Words{_mm_madd_epi16(words_of(a).raw, words_of(b).raw)}));
#else
    const Words low =
        hn::And(words_of(a), splat_word(0xFF)) * hn::ShiftRight<24>(hn::ShiftLeft<24>(words_of(b)));
    sum =
        add(sum, as_vector(low + hn::ShiftRight<16>(words_of(a)) * hn::ShiftRight<8>(words_of(b))));
#endif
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

#if HWY_TARGET == HWY_AVX3
struct ByteQuads : IntegerSums {
  static HWY_INLINE void accumulate(Vector& sum, Vector unsigned_bytes, Vector signed_bytes) {
    asm("vpdpbusd %2, %1, %0" : "+v"(sum.raw) : "v"(unsigned_bytes.raw), "v"(signed_bytes.raw));
  }
};

struct NativeBFloat16Pairs : BFloat16Pairs {
  static HWY_INLINE void accumulate(Vector& sum, Vector a, Vector b) {
    asm("vdpbf16ps %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
  }
};
#endif

/// Calls `convert(from, to, length)` for each run of each row, and zeroes the end of the last word.
template <class From, class To, class Convert>
HWY_INLINE void stage(const Staging& staging, const Convert& convert) {
  const auto [source, offsets, rows, runs, words, row_words, flips] = staging;
  for (int64_t r = 0; r < rows; ++r) {
    words[(r + 1) * row_words - 1] = 0;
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
  stage<uint8_t, To>(staging, [flip](const uint8_t* from, To* to, int64_t length) {
    widen_bytes(from, to, length, flip);
  });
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
  routines.bytes = {2, 2, stage_bytes<int16_t>, interleave_bytes<2>, multiply<BytePairs>};
  routines.bf16 = {2, 4, stage_bf16<false>, interleave_bf16,
                   multiply<BFloat16Pairs, streaming_rows>};
#if HWY_TARGET == HWY_AVX3
  if (routines.has_byte_dot) {
    routines.bytes = {4, 4, stage_bytes<uint8_t>, interleave_bytes<4>, multiply<ByteQuads>};
  }
  if (routines.has_bf16_dot) {
    routines.bf16 = {2, 4, stage_bf16<true>, interleave_bf16, multiply<NativeBFloat16Pairs>};
  }
#endif
}

}  // namespace
}  // namespace tercel::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
TERCEL_DISPATCH(provide_word_products)
#endif
