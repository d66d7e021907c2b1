#pragma once

// Philox4x32-10, from Salmon et al., "Parallel random numbers: as easy as 1, 2, 3" (2011).

#include <array>
#include <cstdint>

namespace tercel::philox {

inline constexpr int rounds = 10;
inline constexpr int64_t block_words = 4;
inline constexpr std::array<uint32_t, 2> multipliers{0xD2511F53, 0xCD9E8D57};
inline constexpr std::array<uint32_t, 2> key_steps{0x9E3779B9, 0xBB67AE85};

using Block = std::array<uint32_t, block_words>;

constexpr uint32_t low_half(uint64_t x) { return static_cast<uint32_t>(x); }
constexpr uint32_t high_half(uint64_t x) { return static_cast<uint32_t>(x >> 32); }

/// The seed is Philox's key. Its counter is the block's position, and then the draw.
struct Stream {
  uint64_t seed;
  uint64_t draw;

  constexpr Block block(uint64_t position) const {
    Block words{low_half(position), high_half(position), low_half(draw), high_half(draw)};
    for (uint32_t round = 0; round < rounds; ++round) {
      const uint64_t first = uint64_t{multipliers[0]} * words[0];
      const uint64_t second = uint64_t{multipliers[1]} * words[2];
      words = {high_half(second) ^ words[1] ^ key(0, round), low_half(second),
               high_half(first) ^ words[3] ^ key(1, round), low_half(first)};
    }
    return words;
  }

  constexpr uint32_t key(int half, uint32_t round) const {
    return low_half(seed >> (32 * half)) + round * key_steps[half];
  }

  /// `count` words, from the start of the block at `position`.
  constexpr void fill(uint64_t position, uint32_t* words, int64_t count) const {
    for (int64_t done = 0; done < count;) {
      for (const uint32_t word : block(position++)) {
        if (done < count) words[done++] = word;
      }
    }
  }
};

}  // namespace tercel::philox
