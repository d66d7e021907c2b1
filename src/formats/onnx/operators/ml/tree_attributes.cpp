#include "formats/onnx/operators/ml/tree_attributes.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/fail.h"
#include "formats/onnx/operators/lists.h"
#include "reference/reference.h"

namespace tercel::onnx {
namespace {

using Test = ops::Trees::Test;

struct Mode {
  std::string_view name;
  Test test;
};

// In the order of TreeEnsemble's codes.
constexpr auto modes = std::to_array<Mode>({{"BRANCH_LEQ", Test::less_equal},
                                            {"BRANCH_LT", Test::less},
                                            {"BRANCH_GTE", Test::greater_equal},
                                            {"BRANCH_GT", Test::greater},
                                            {"BRANCH_EQ", Test::among},
                                            {"BRANCH_NEQ", Test::not_among},
                                            {"BRANCH_MEMBER", Test::among},
                                            {"LEAF", Test::leaf}});
constexpr int64_t member_code = 6;

void expect_length(std::string_view name, size_t length, size_t expected) {
  if (length != expected) {
    fail(ErrorCode::invalid_model, "its {} has {} entries, not {}", name, length, expected);
  }
}

const Integers& column(const Call& call, std::string_view name, size_t length) {
  const auto& list = list_or_empty<Integers>(call, name);
  expect_length(name, list.size(), length);
  return list;
}

std::vector<double> tensor_values(const Call& call, std::string_view name) {
  const auto* tensor = call.find_attribute<Tensor>(name);
  return tensor != nullptr ? reference::evaluate(*tensor).to_doubles() : std::vector<double>();
}

/// Nodes with what both forms say alike, each with its own one of `thresholds`.
ops::Trees with_branches(const Call& call, std::vector<double> thresholds) {
  const size_t count = thresholds.size();
  const Integers& features = column(call, "nodes_featureids", count);
  const Integers& if_true = column(call, "nodes_truenodeids", count);
  const Integers& if_false = column(call, "nodes_falsenodeids", count);
  constexpr std::string_view nan_name = "nodes_missing_value_tracks_true";
  const auto& passes_nan = list_or_empty<Integers>(call, nan_name);
  if (!passes_nan.empty()) expect_length(nan_name, passes_nan.size(), count);

  ops::Trees trees{.operands = std::move(thresholds)};
  trees.nodes.reserve(count);
  for (size_t i = 0; i < count; ++i) {
    trees.nodes.push_back({.passes_nan = !passes_nan.empty() && passes_nan[i] != 0,
                           .feature = features[i],
                           .if_true = if_true[i],
                           .if_false = if_false[i],
                           .first = static_cast<int64_t>(i),
                           .count = 1});
  }
  return trees;
}

/// Finds a node by its tree's id and its own.
class NodeIndex {
 public:
  NodeIndex(const Integers& trees, const Integers& nodes) {
    entries_.reserve(nodes.size());
    for (int64_t i = 0; i < std::ssize(nodes); ++i) entries_.push_back({{trees[i], nodes[i]}, i});
    if (!std::ranges::is_sorted(entries_)) std::ranges::sort(entries_);
    const auto repeated = std::ranges::adjacent_find(entries_, {}, &Entry::first);
    if (repeated != entries_.end()) {
      const auto [tree, node] = repeated->first;
      fail(ErrorCode::invalid_model, "its tree {} has node {} twice", tree, node);
    }
  }

  int64_t position(int64_t tree, int64_t node) const {
    const Id id{tree, node};
    const auto found = std::ranges::lower_bound(entries_, id, {}, &Entry::first);
    if (found == entries_.end() || found->first != id) {
      fail(ErrorCode::invalid_model, "its tree {} has no node {}", tree, node);
    }
    return found->second;
  }

  /// The node of each tree that is listed first.
  Integers roots() const {
    Integers firsts;
    for (size_t i = 0; i < entries_.size(); ++i) {
      const auto& [id, position] = entries_[i];
      if (i == 0 || id.first != entries_[i - 1].first.first) firsts.push_back(position);
      firsts.back() = std::min(firsts.back(), position);
    }
    return firsts;
  }

 private:
  using Id = std::pair<int64_t, int64_t>;
  using Entry = std::pair<Id, int64_t>;

  std::vector<Entry> entries_;
};

void add_votes(const Call& call, const std::string& prefix, const NodeIndex& index,
               ops::Trees& trees) {
  const std::vector<double> weights = numbers_of(call, prefix + "_weights");
  const Integers& targets = column(call, prefix + "_ids", weights.size());
  const Integers& tree_ids = column(call, prefix + "_treeids", weights.size());
  const Integers& node_ids = column(call, prefix + "_nodeids", weights.size());
  std::vector<std::pair<int64_t, size_t>> by_node;
  by_node.reserve(weights.size());
  for (size_t i = 0; i < weights.size(); ++i) {
    by_node.emplace_back(index.position(tree_ids[i], node_ids[i]), i);
  }
  std::ranges::sort(by_node);
  for (const auto& [position, i] : by_node) {
    ops::Trees::Node& node = trees.nodes[position];
    if (node.test != Test::leaf) continue;  // old converters gave branches weights too
    if (node.count++ == 0) node.first = std::ssize(trees.votes);
    trees.votes.push_back({targets[i], weights[i]});
  }
}

}  // namespace

std::vector<double> numbers_of(const Call& call, const std::string& name) {
  const Array list = find_list(call, {name, name + "_as_tensor"});
  return list.has_value() ? list.to_doubles() : std::vector<double>();
}

ops::Trees read_numbered_trees(const Call& call, const std::string& prefix) {
  ops::Trees trees = with_branches(call, numbers_of(call, "nodes_values"));
  const size_t count = trees.nodes.size();
  const Integers& tree_ids = column(call, "nodes_treeids", count);
  const NodeIndex index(tree_ids, column(call, "nodes_nodeids", count));
  const auto& names = list_or_empty<Strings>(call, "nodes_modes");
  expect_length("nodes_modes", names.size(), count);
  for (size_t i = 0; ops::Trees::Node& node : trees.nodes) {
    const auto* mode = std::ranges::find(modes, names[i], &Mode::name);
    if (mode == modes.end()) fail(ErrorCode::invalid_model, "{:?} is not a mode", names[i]);
    node.test = mode->test;
    if (node.test == Test::leaf) {
      node = {};
    } else {
      node.if_true = index.position(tree_ids[i], node.if_true);
      node.if_false = index.position(tree_ids[i], node.if_false);
    }
    ++i;
  }
  trees.roots = index.roots();
  add_votes(call, prefix, index, trees);
  return trees;
}

ops::Trees read_indexed_trees(const Call& call) {
  ops::Trees trees = with_branches(call, tensor_values(call, "nodes_splits"));
  const int64_t count = std::ssize(trees.nodes);
  const std::vector<double> codes = tensor_values(call, "nodes_modes");
  expect_length("nodes_modes", codes.size(), count);
  const Integers& true_is_leaf = column(call, "nodes_trueleafs", count);
  const Integers& false_is_leaf = column(call, "nodes_falseleafs", count);
  const std::vector<double> weights = tensor_values(call, "leaf_weights");
  const Integers& targets = column(call, "leaf_targetids", weights.size());

  // The leaves come after the branches, and the sets, each ended by NaN, after the thresholds.
  const auto position = [&](int64_t id, bool is_leaf) {
    expect_valid(id >= 0 && id < (is_leaf ? std::ssize(weights) : count),
                 "a tree leads to a node that is not there");
    return is_leaf ? count + id : id;
  };
  std::ranges::copy(tensor_values(call, "membership_values"), std::back_inserter(trees.operands));
  int64_t next_set = count;
  for (int64_t i = 0; i < count; ++i) {
    expect_valid(codes[i] >= 0 && codes[i] <= member_code, "one of its nodes_modes is unknown");
    ops::Trees::Node& node = trees.nodes[i];
    node.test = modes.at(static_cast<size_t>(codes[i])).test;
    node.if_true = position(node.if_true, true_is_leaf[i] != 0);
    node.if_false = position(node.if_false, false_is_leaf[i] != 0);
    if (codes[i] != member_code) continue;
    expect_valid(next_set < std::ssize(trees.operands), "it has too few membership_values");
    const auto set = std::span(trees.operands).subspan(next_set);
    node.first = next_set;
    node.count = std::ranges::find_if(set, [](double x) { return std::isnan(x); }) - set.begin();
    next_set += node.count + 1;
  }
  for (int64_t i = 0; i < std::ssize(weights); ++i) {
    trees.nodes.push_back({.first = i, .count = 1});
    trees.votes.push_back({targets[i], weights[i]});
  }
  for (const int64_t root : call.attribute<Integers>("tree_roots")) {
    trees.roots.push_back(position(root, false));
  }
  return trees;
}

}  // namespace tercel::onnx
