#pragma once

// Trees in a form that is walked without branches. Every test, with its rule for NaN, becomes one
// or more of the same step: compare two integers, and add the outcome to a position.

#include <bit>
#include <cmath>
#include <limits>

#include "ops/trees/trees.h"

namespace tercel::ops {

/// Integers in the order of the numbers that they stand for. Both extremes are left for NaN.
using Key = uint64_t;

inline constexpr Key lowest_key = 0;
inline constexpr Key highest_key = std::numeric_limits<Key>::max();

inline Key key_of(double number, Key key_of_nan) {
  const auto bits = std::bit_cast<int64_t>(number + 0.0);  // which turns -0 into 0
  const Key key = bits ^ ((bits >> 63) | std::numeric_limits<int64_t>::min());
  return std::isnan(number) ? key_of_nan : key;
}

struct FlatTrees {
  /// The walks that go on at once. A step takes 12 cycles from L1 and issues in less than 2, and
  /// more positions than these would not stay in x86's registers.
  static constexpr int lanes = 8;

  /// Leads to `next`, or to the node after it if the key at `slot` is above `bound`.
  ///
  /// A leaf reads slot 0, which holds the lowest key, and leads to itself. So a walk can run on
  /// past its end, and `bound` is free to hold a `Ballot` or a `Stretch`.
  struct Node {
    Key bound;
    uint32_t slot;
    uint32_t next;
  };

  struct Ballot {
    float weight;
    uint32_t target;
  };

  struct Stretch {
    uint32_t first;
    uint32_t count;
  };

  /// A feature as keys. Column `i` has a slot for each lane, from `(i + 1) * lanes` on.
  struct Column {
    int64_t feature;
    Key key_of_nan;
  };

  struct Root {
    uint32_t node;
    uint32_t depth;
  };

  std::vector<Node> nodes;
  std::vector<Column> columns;
  std::vector<Root> roots;
  /// Empty if each leaf adds one float at most, and so holds a `Ballot`.
  std::vector<Trees::Vote> votes;
  int64_t targets = 0;
  Merge merge = Merge::add;
  /// That a row takes at most.
  int64_t steps = 0;
};

/// Node 0 of the result is a leaf without a vote.
FlatTrees flatten(const Trees& trees);

}  // namespace tercel::ops
