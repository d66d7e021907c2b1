#include <gtest/gtest.h>

#include "reference/philox.h"
#include "reference/values.h"

namespace tercel::by_hand {
namespace {

// The three known answers of Random123.
static_assert(philox::Stream{0, 0}.block(0) ==
              philox::Block{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8});
static_assert(philox::Stream{~0ULL, ~0ULL}.block(~0ULL) ==
              philox::Block{0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd});
static_assert(philox::Stream{0x299f31d0a4093822, 0x0370734413198a2e}.block(0x85a308d3243f6a88) ==
              philox::Block{0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1});

TEST(RandomBits, AreTheBlocksOfTheirStreamInOrder) {
  const philox::Block first = philox::Stream{3, 5}.block(0);
  const philox::Block second = philox::Stream{3, 5}.block(1);
  EXPECT_EQ(integers(random_bits(typed(DType::u64, {2}, {3, 5}), {2, 3})),
            (Longs{first[0], first[1], first[2], first[3], second[0], second[1]}));
}

}  // namespace
}  // namespace tercel::by_hand
