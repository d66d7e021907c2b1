#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/random.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/vector-inl.h"
#include "reference/philox.h"

HWY_BEFORE_NAMESPACE();
namespace tercel::cpu::HWY_NAMESPACE {
namespace {

// A 64-bit lane works on each block. A word is the low half of its lane, whatever the high half
// holds, so a product's low word needs no extracting.
void random_words(const philox::Stream& stream, uint64_t position, uint32_t* words, int64_t count) {
#if HWY_TARGET != HWY_SCALAR
  constexpr hn::ScalableTag<uint64_t> wide;
  constexpr hn::Repartition<uint32_t, decltype(wide)> narrow;
  constexpr int64_t blocks = hn::MaxLanes(wide);
  constexpr int64_t step = blocks * philox::block_words;
  for (; count >= step; count -= step, words += step, position += blocks) {
    auto a = hn::Iota(wide, position);
    auto b = hn::ShiftRight<32>(a);
    auto c = hn::Set(wide, stream.draw);
    auto d = hn::ShiftRight<32>(c);
    TERCEL_UNROLL for (uint32_t round = 0; round < philox::rounds; ++round) {
      const auto first =
          hn::MulEven(hn::BitCast(narrow, a), hn::Set(narrow, philox::multipliers[0]));
      const auto second =
          hn::MulEven(hn::BitCast(narrow, c), hn::Set(narrow, philox::multipliers[1]));
      a = hn::ShiftRight<32>(second) ^ b ^ hn::Set(wide, stream.key(0, round));
      c = hn::ShiftRight<32>(first) ^ d ^ hn::Set(wide, stream.key(1, round));
      b = second;
      d = first;
    }
    const auto low = hn::Set(wide, 0xFFFFFFFF);
    hn::StoreInterleaved2((a & low) | hn::ShiftLeft<32>(b), (c & low) | hn::ShiftLeft<32>(d), wide,
                          reinterpret_cast<uint64_t*>(words));
  }
#endif
  stream.fill(position, words, count);
}

void provide_random(Routines& routines) { routines.random_words = random_words; }

}  // namespace
}  // namespace tercel::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
TERCEL_DISPATCH(provide_random)
#endif
