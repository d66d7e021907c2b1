// Walks trees: a batch by taking several rows down one tree, and the rows that are left over by
// taking each down several trees.

#include <algorithm>
#include <array>

#include "core/fail.h"
#include "core/shapes.h"
#include "core/thread_pool.h"
#include "ops/trees/flat_trees.h"

namespace tercel::ops {
namespace {

constexpr int lanes = FlatTrees::lanes;

using Positions = std::array<size_t, lanes>;

/// Moves each position to its leaf. The lanes read keys that are `Stride` apart.
template <int Stride>
[[gnu::always_inline]] inline void descend(const FlatTrees::Node* nodes, const Key* keys,
                                           uint32_t depth, Positions& at) {
  for (; depth > 0; --depth) {
    uint32_t slots = 0;
#pragma GCC unroll lanes
    for (int lane = 0; lane < lanes; ++lane) {
      const FlatTrees::Node& node = nodes[at[lane]];
      slots |= node.slot;
      at[lane] = size_t{node.next} + ((keys + lane * Stride)[node.slot] > node.bound ? 1 : 0);
    }
    if (slots == 0) break;
  }
}

/// Merges the votes of a leaf into a row of scores, in which NaN stands for no extreme yet.
template <bool HasBallots>
[[gnu::always_inline]] inline void vote(const FlatTrees& trees, Key leaf, double* scores) {
  if constexpr (HasBallots) {
    const auto ballot = std::bit_cast<FlatTrees::Ballot>(leaf);
    scores[ballot.target] += ballot.weight;
  } else {
    const auto [first, count] = std::bit_cast<FlatTrees::Stretch>(leaf);
    for (const auto& [target, weight] : std::span(trees.votes).subspan(first, count)) {
      double& score = scores[target];
      if (trees.merge == Merge::add) {
        score += weight;
      } else if (!(trees.merge == Merge::minimum ? score < weight : score > weight)) {
        score = weight;
      }
    }
  }
}

int64_t keys_per_group(const FlatTrees& trees) { return (std::ssize(trees.columns) + 1) * lanes; }

/// The keys of each group of `lanes` rows, one group after another.
template <class T>
void write_keys(const FlatTrees& trees, std::span<const T> x, int64_t width, int64_t rows,
                Key* keys) {
  for (int64_t row = 0; row < rows; ++row) {
    Key* slot = keys + row / lanes * keys_per_group(trees) + row % lanes;
    *slot = lowest_key;
    for (const auto& [feature, key_of_nan] : trees.columns) {
      *(slot += lanes) = key_of(x[row * width + feature], key_of_nan);
    }
  }
}

template <bool HasBallots>
void walk_groups(const FlatTrees& trees, const Key* keys, int64_t groups, double* scores) {
  const FlatTrees::Node* nodes = trees.nodes.data();
  const int64_t targets = trees.targets;
  const int64_t group_keys = keys_per_group(trees);
  for (const FlatTrees::Root root : trees.roots) {
    for (int64_t group = 0; group < groups; ++group) {
      Positions at;
#pragma GCC unroll lanes
      for (size_t& position : at) position = root.node;
      descend<1>(nodes, keys + group * group_keys, root.depth, at);
#pragma GCC unroll lanes
      for (int lane = 0; lane < lanes; ++lane) {
        vote<HasBallots>(trees, nodes[at[lane]].bound, scores + (group * lanes + lane) * targets);
      }
    }
  }
}

template <bool HasBallots>
void walk_row(const FlatTrees& trees, const Key* keys, double* scores) {
  const FlatTrees::Node* nodes = trees.nodes.data();
  for (size_t first = 0; first < trees.roots.size(); first += lanes) {
    Positions at;
    uint32_t depth = 0;
#pragma GCC unroll lanes
    for (int lane = 0; lane < lanes; ++lane) {
      const bool exists = first + lane < trees.roots.size();
      const FlatTrees::Root root = exists ? trees.roots[first + lane] : FlatTrees::Root{};
      at[lane] = root.node;
      depth = std::max(depth, root.depth);
    }
    descend<0>(nodes, keys, depth, at);
#pragma GCC unroll lanes
    for (const size_t position : at) vote<HasBallots>(trees, nodes[position].bound, scores);
  }
}

template <bool HasBallots>
void walk(const FlatTrees& trees, const Key* keys, int64_t rows, double* scores) {
  const int64_t groups = rows / lanes;
  if (groups > 0) walk_groups<HasBallots>(trees, keys, groups, scores);
  for (int64_t row = groups * lanes; row < rows; ++row) {
    walk_row<HasBallots>(trees, keys + groups * keys_per_group(trees) + row % lanes,
                         scores + row * trees.targets);
  }
}

void score_rows(const FlatTrees& trees, const Array& x, int64_t first, int64_t rows,
                const Array& result) {
  const auto keys =
      std::make_unique_for_overwrite<Key[]>(ceil_div(rows, lanes) * keys_per_group(trees));
  const int64_t width = x.shape()[1];
  if (x.dtype() == DType::f32) {
    write_keys(trees, x.values<const float>().subspan(first * width), width, rows, keys.get());
  } else {
    write_keys(trees, x.values<const double>().subspan(first * width), width, rows, keys.get());
  }
  const auto scores = result.values<double>().subspan(first * trees.targets, rows * trees.targets);
  std::ranges::fill(scores, trees.merge == Merge::add ? 0 : NAN);
  (trees.votes.empty() && trees.merge == Merge::add ? walk<true> : walk<false>)(trees, keys.get(),
                                                                                rows,
                                                                                scores.data());
  if (trees.merge == Merge::add) return;
  std::ranges::replace_if(scores, [](double score) { return std::isnan(score); }, 0);
}

void score_batch(const FlatTrees& trees, const Array& x, const Array& result, int threads) {
  // The more rows go down a tree together, the more often its nodes are found in L1. Their keys
  // should still stay in L2.
  constexpr int64_t most_keys = (128 << 10) / sizeof(Key);
  constexpr int64_t least_steps_for_thread = 8000;
  const int64_t rows = x.shape()[0];
  const int64_t groups = ceil_div(rows, lanes);
  const int64_t workers =
      std::clamp<int64_t>(rows * trees.steps / least_steps_for_thread, 1, threads);
  const int64_t blocks = round_up(ceil_div(groups * keys_per_group(trees), most_keys), workers);
  const int64_t block_rows = ceil_div(groups, blocks) * lanes;
  parallel_for(workers, ceil_div(rows, block_rows), [&](int64_t block, int) {
    const int64_t first = block * block_rows;
    score_rows(trees, x, first, std::min(block_rows, rows - first), result);
  });
}

}  // namespace

Forest::Forest(const Trees& trees) : targets_(trees.targets) {
  FlatTrees flat = flatten(trees);
  for (const FlatTrees::Column& column : flat.columns) {
    features_ = std::max(features_, column.feature + 1);
  }
  kernel_ = row_kernel(
      "trees", [flat = std::move(flat)](std::span<const Array> in, const Array& out, int threads) {
        score_batch(flat, in[0], out, threads);
      });
}

Tensor Forest::votes(const Tensor& x) const {
  require(x.rank() == 2 && x.extent(1) >= features_, "the trees take rows of {} features, not {}",
          features_, x.shape());
  return apply_kernel(kernel_, {x.dtype() == DType::f64 ? x : cast(x, DType::f32)}, DType::f64,
                      {x.extent(0), targets_});
}

}  // namespace tercel::ops
