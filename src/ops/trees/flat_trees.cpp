#include "ops/trees/flat_trees.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "core/fail.h"

namespace tercel::ops {
namespace {

using Test = Trees::Test;

/// A subtree whose first node has no place yet. Each parent gets a copy of that node, since
/// siblings have to be neighbours.
struct Subtree {
  FlatTrees::Node top;
  uint32_t depth;
};

uint32_t narrow_index(size_t index) {
  if (index >= std::numeric_limits<uint32_t>::max()) {
    fail(ErrorCode::unsupported, "trees with 2^32 nodes, votes or targets are not supported");
  }
  return static_cast<uint32_t>(index);
}

/// Whether the lowest keys pass.
bool starts_true(Test test) {
  return test == Test::less_equal || test == Test::less || test == Test::not_among;
}

/// The keys after each of which the outcome of a test changes.
std::vector<Key> bounds_of(Test test, std::span<const double> operands) {
  std::set<Key> keys;
  for (const double operand : operands) keys.insert(key_of(operand, lowest_key));
  keys.erase(lowest_key);
  std::vector<Key> bounds;
  for (const Key key : keys) {
    if (test != Test::less_equal && test != Test::greater) bounds.push_back(key - 1);
    if (test != Test::less && test != Test::greater_equal) bounds.push_back(key);
  }
  // No number is below a threshold of NaN.
  if (bounds.empty() && test <= Test::less) bounds.push_back(lowest_key);
  return bounds;
}

class Flattener {
 public:
  explicit Flattener(const Trees& trees)
      : trees_(trees), states_(trees.nodes.size()), subtrees_(trees.nodes.size()) {
    flat_.targets = narrow_index(trees.targets);
    flat_.merge = trees.merge;
    for (const Trees::Vote& vote : trees.votes) {
      if (vote.target < 0 || vote.target >= trees.targets) {
        fail(ErrorCode::invalid_model, "a leaf votes for target {} of {}", vote.target,
             trees.targets);
      }
    }
    has_ballots_ =
        trees.merge == Merge::add && std::ranges::all_of(trees.nodes, [&](const Trees::Node& node) {
          return node.test != Test::leaf || fits_ballot(votes_of(node));
        });
    place({});
  }

  FlatTrees finish() && {
    for (const int64_t root : trees_.roots) {
      const Subtree tree = flattened(root);
      flat_.roots.push_back({place(tree.top), tree.depth});
      flat_.steps += tree.depth + 1;
    }
    return std::move(flat_);
  }

 private:
  enum class State : uint8_t { unseen, open, done };

  static bool fits_ballot(const std::vector<Trees::Vote>& votes) {
    return votes.empty() ||
           (votes.size() == 1 && static_cast<float>(votes[0].weight) == votes[0].weight);
  }

  /// Those that count. Most leaves of a random forest give all classes but one a zero.
  std::vector<Trees::Vote> votes_of(const Trees::Node& leaf) const {
    std::vector<Trees::Vote> votes;
    for (const Trees::Vote& vote : std::span(trees_.votes).subspan(leaf.first, leaf.count)) {
      if (vote.weight != 0 || trees_.merge != Merge::add) votes.push_back(vote);
    }
    return votes;
  }

  /// Without recursion, since a tree can be as deep as it is large.
  Subtree flattened(int64_t root) {
    std::vector<int64_t> pending;
    const auto visit = [&](int64_t index) {
      if (index < 0 || index >= std::ssize(states_)) {
        fail(ErrorCode::invalid_model, "a tree leads to a node that is not there");
      }
      if (states_[index] == State::open) fail(ErrorCode::invalid_model, "a tree has a cycle");
      pending.push_back(index);
    };
    for (visit(root); !pending.empty();) {
      const int64_t index = pending.back();
      const Trees::Node& node = trees_.nodes[index];
      if (states_[index] == State::unseen && node.test != Test::leaf) {
        states_[index] = State::open;
        visit(node.if_false);
        visit(node.if_true);
        continue;
      }
      pending.pop_back();
      if (std::exchange(states_[index], State::done) == State::done) continue;
      subtrees_[index] = node.test == Test::leaf ? leaf(node) : branch(node);
    }
    return subtrees_[root];
  }

  Subtree leaf(const Trees::Node& node) {
    const std::vector<Trees::Vote> votes = votes_of(node);
    if (votes.empty()) return {};
    if (has_ballots_) {
      const FlatTrees::Ballot ballot{static_cast<float>(votes[0].weight),
                                     narrow_index(votes[0].target)};
      return {{std::bit_cast<Key>(ballot)}};
    }
    const FlatTrees::Stretch stretch{narrow_index(flat_.votes.size()), narrow_index(votes.size())};
    flat_.votes.insert(flat_.votes.end(), votes.begin(), votes.end());
    return {{std::bit_cast<Key>(stretch)}};
  }

  // NaN takes the lowest key if that gives it the right outcome, and else the highest.
  Subtree branch(const Trees::Node& node) {
    const bool low_passes = starts_true(node.test);
    const bool nan_is_low = (node.passes_nan || node.test == Test::not_among) == low_passes;
    std::vector<Key> bounds =
        bounds_of(node.test, std::span(trees_.operands).subspan(node.first, node.count));
    if (!nan_is_low && bounds.size() % 2 == 0) bounds.push_back(highest_key - 1);
    return search(slot_of(node.feature, nan_is_low ? lowest_key : highest_key), bounds,
                  subtrees_[low_passes ? node.if_true : node.if_false],
                  subtrees_[low_passes ? node.if_false : node.if_true]);
  }

  /// A binary search that ends in `even` or `odd`, by the number of `bounds` below the key.
  Subtree search(uint32_t slot, std::span<const Key> bounds, Subtree even, Subtree odd) {
    if (bounds.empty()) return even;
    const size_t middle = bounds.size() / 2;
    const Subtree low = search(slot, bounds.first(middle), even, odd);
    if (middle % 2 == 0) std::swap(even, odd);
    const Subtree high = search(slot, bounds.subspan(middle + 1), even, odd);
    const uint32_t next = place(low.top);
    place(high.top);
    return {{bounds[middle], slot, next}, std::max(low.depth, high.depth) + 1};
  }

  uint32_t slot_of(int64_t feature, Key key_of_nan) {
    if (feature < 0 || feature >= std::numeric_limits<uint32_t>::max()) {
      fail(ErrorCode::invalid_model, "a tree tests feature {}", feature);
    }
    const auto [entry, is_new] = slots_.try_emplace(
        {feature, key_of_nan}, narrow_index((flat_.columns.size() + 1) * FlatTrees::lanes));
    if (is_new) flat_.columns.push_back({feature, key_of_nan});
    return entry->second;
  }

  uint32_t place(FlatTrees::Node node) {
    const uint32_t position = narrow_index(flat_.nodes.size());
    if (node.slot == 0) node.next = position;
    flat_.nodes.push_back(node);
    return position;
  }

  const Trees& trees_;
  FlatTrees flat_;
  bool has_ballots_;
  std::vector<State> states_;
  std::vector<Subtree> subtrees_;
  std::map<std::pair<int64_t, Key>, uint32_t> slots_;
};

}  // namespace

FlatTrees flatten(const Trees& trees) { return Flattener(trees).finish(); }

}  // namespace tercel::ops
