// Depthwise convolution of bytes, four taps to a multiplication.
//
// A vector holds a whole panel of one pixel. Interleaving those of four taps gives a word for each
// channel. That works within blocks of 128 bits, so a patch has its channels in the order that
// makes them come out right.

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/byte_taps.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/quads-inl.h"
#include "backends/cpu/simd/word_tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercel::cpu::HWY_NAMESPACE {
namespace {

#if HWY_TARGET == HWY_AVX3
constexpr hn::Repartition<uint8_t, Tag> byte_tag;
constexpr hn::Repartition<uint16_t, Tag> pair_tag;

using Bytes = hn::Vec<decltype(byte_tag)>;

void stage_taps(const BytePatch& shared) {
  const auto [from, to, channels, is_signed, zero] = shared;
  const auto used = hn::FirstN(byte_tag, channels);
  const Bytes flip = hn::Set(byte_tag, is_signed ? 0x80 : 0);
  for (int64_t y = 0; y < to.height; ++y) {
    for (int64_t x = 0; x < to.width; ++x) {
      const Bytes bytes = hn::Xor(hn::MaskedLoad(used, byte_tag, from.at(y, x)), flip);
      store(as_vector(transposed_blocks(hn::BitCast(word_tag, bytes))), to.at(y, x));
    }
  }
}

struct TapQuads : Finishing<true> {
  /// Its 16 sums and 4 weights leave room to interleave.
  static constexpr int most_rows = 4;

  template <int Rows, int Vectors>
  static HWY_INLINE void sum(const PanelProduct& p, int64_t row, Prefetcher& /*prefetcher*/,
                             Vector (&sums)[Rows][Vectors]) {
    const float* a[Rows];
    TERCEL_UNROLL for (int r = 0; r < Rows; ++r) a[r] = p.a + p.a_rows[row + r];
    for_each_sum(sums, [&](Vector& sum, int, int v) { sum = start(p, v); });
    const auto pixel = [&](int r, int64_t offset) {
      return hn::BitCast(byte_tag, load(a[r] + offset));
    };
    const auto* b = static_cast<const float*>(p.b);
    const int64_t last = std::ssize(p.runs) - 1;
    int64_t tap = 0;
    Vector weights[Vectors];
    for (; tap < last; tap += 4, b += Vectors * lanes) {
      // Past the last tap, the weights are zero.
      int64_t offsets[4];
      TERCEL_UNROLL for (int i = 0; i < 4; ++i) offsets[i] = p.runs[std::min(tap + i, last)].offset;
      TERCEL_UNROLL for (int v = 0; v < Vectors; ++v) weights[v] = load(b + v * lanes);
      TERCEL_UNROLL for (int r = 0; r < Rows; ++r) {
        const Bytes taps[] = {pixel(r, offsets[0]), pixel(r, offsets[1]), pixel(r, offsets[2]),
                              pixel(r, offsets[3])};
        TERCEL_UNROLL for (int v = 0; v < Vectors; ++v) {
          accumulate_quads<8, true>(sums[r][v], quads_of(taps, v), weights[v]);
        }
      }
    }
    if (tap > last) return;

    // An odd square leaves one tap over. One shuffle puts a channel of each vector in every word,
    // and the place of the weight picks among them.
    alignas(16) static constexpr uint8_t across[] = {0, 4, 8,  12, 1, 5, 9,  13,
                                                     2, 6, 10, 14, 3, 7, 11, 15};
    TERCEL_UNROLL for (int v = 0; v < Vectors; ++v) {
      weights[v] = as_vector(hn::ShiftLeftSame(words_of(load(b + v * lanes)), 8 * v));
    }
    TERCEL_UNROLL for (int r = 0; r < Rows; ++r) {
      const Bytes words =
          hn::TableLookupBytes(pixel(r, p.runs[last].offset), hn::LoadDup128(byte_tag, across));
      TERCEL_UNROLL for (int v = 0; v < Vectors; ++v) {
        accumulate_quads<8, true>(sums[r][v], hn::BitCast(tag, words), weights[v]);
      }
    }
  }

  /// The four taps of each channel in one of a panel's vectors.
  static HWY_INLINE Vector quads_of(const Bytes (&taps)[4], int vector) {
    const auto interleave = [](bool upper, auto d, auto a, auto b) {
      return upper ? hn::InterleaveUpper(d, a, b) : hn::InterleaveLower(d, a, b);
    };
    const auto pairs = [&](int first) {
      return hn::BitCast(pair_tag, interleave(vector >= 2, byte_tag, taps[first], taps[first + 1]));
    };
    return hn::BitCast(tag, interleave(vector % 2 == 1, pair_tag, pairs(0), pairs(2)));
  }
};
#endif

void provide_byte_taps([[maybe_unused]] Routines& routines) {
#if HWY_TARGET == HWY_AVX3
  if (!routines.has_byte_dot) return;
  routines.stage_taps = stage_taps;
  routines.multiply_taps = multiply_and_finish<TapQuads, TapQuads::most_rows>;
#endif
}

}  // namespace
}  // namespace tercel::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
TERCEL_DISPATCH(provide_byte_taps)
#endif
