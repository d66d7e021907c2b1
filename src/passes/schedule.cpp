#include "passes/schedule.h"

#include <algorithm>

#include "passes/match.h"

namespace tercel {
namespace {

// Bounds the blocks that a chain keeps in L1 at once.
constexpr size_t longest_chain = 32;

constexpr int none = -1;
constexpr int several = -2;

class Scheduler {
 public:
  Scheduler(const Graph& graph, Folding folding)
      : graph_(graph), last_user_(graph.size(), none), group_of_(graph.size(), none) {
    for (int index = 0; index < graph.size(); ++index) {
      const Tensor& x = graph.nodes()[index];
      schedule_.folded.push_back(folding == Folding::all ? folds(x) : is<kind::Constant>(x));
      for (const Tensor& input : inputs_of(x)) last_user_[graph.index_of(input)] = index;
    }
  }

  Schedule finish() && {
    for (int index = 0; index < graph_.size(); ++index) {
      if (is_free(index) && !is_elementwise(graph_.nodes()[index])) start_group(index);
    }
    chain_elementwise_nodes();
    // A group runs where its last node stood, since by then all that it reads is there.
    schedule_.groups.reserve(groups_.size());
    for (int index = 0; index < graph_.size(); ++index) {
      if (group_of_[index] == none) continue;
      Group& group = groups_[group_of_[index]];
      if (same(group.result(), graph_.nodes()[index])) schedule_.groups.push_back(std::move(group));
    }
    return std::move(schedule_);
  }

 private:
  // Rows taken from a table often follow the input's length. Taking them at run time keeps the one
  // table for all lengths.
  bool folds(const Tensor& x) const {
    if (!is_constant(x) || (is<kind::Gather>(x) && x.size() < input_of(x).size())) return false;
    return std::ranges::all_of(inputs_of(x), [&](const Tensor& input) {
      return schedule_.folded[graph_.index_of(input)];
    });
  }

  bool is_free(int index) const {
    return group_of_[index] == none && !schedule_.folded[index] &&
           !is<kind::Input>(graph_.nodes()[index]);
  }

  /// The one node that uses the group's result, if it could join the group.
  Tensor successor(const Group& group) const {
    const int index = graph_.index_of(group.result());
    const int user = last_user_[index];
    if (graph_.use_count(index) != 1 || user == none || !is_free(user)) return {};
    const Tensor& next = graph_.nodes()[user];
    return next.shape() == group.result().shape() ? next : Tensor();
  }

  void join(int group, const Tensor& x) {
    group_of_[graph_.index_of(x)] = group;
    groups_[group].nodes.push_back(x);
  }

  int new_group() {
    groups_.emplace_back();
    return static_cast<int>(groups_.size()) - 1;
  }

  void start_group(int index) {
    const Tensor& anchor = graph_.nodes()[index];
    const int id = new_group();
    join(id, anchor);
    const bool is_layer = is<kind::MatMul, kind::Conv>(anchor);
    const bool is_norm =
        is<kind::Normalize>(anchor) && as<kind::Normalize>(anchor)->axis_count == 1;
    if (anchor.dtype() != DType::f32 || !(is_layer || is_norm)) return;

    Group& group = groups_[id];
    const auto absorb = [&](BinaryFunction function, const auto& accepts) -> Tensor {
      const Tensor next = successor(group);
      if (!next || !is(next, function)) return {};
      const Tensor& operand = input_of(next, same(input_of(next), group.result()) ? 1 : 0);
      if (!accepts(operand)) return {};
      join(id, next);
      return operand;
    };
    const auto per_feature = [&](const Tensor& x) { return is_per_feature(x, anchor); };
    const auto whole = [&](const Tensor& x) { return x.shape() == anchor.shape(); };

    Epilogue& epilogue = group.epilogue;
    epilogue.scale = absorb(BinaryFunction::multiply, per_feature);
    epilogue.bias = absorb(BinaryFunction::add, per_feature);
    if (!is_layer) return;
    epilogue.residual = absorb(BinaryFunction::add, whole);
    if (const Tensor next = successor(group); next && is_activation(next)) {
      join(id, epilogue.activation = next);
      if (epilogue.residual || !is(next, UnaryFunction::clip)) return;
      epilogue.residual = absorb(BinaryFunction::add, whole);
      epilogue.residual_last = static_cast<bool>(epilogue.residual);
    }
  }

  // From the outputs back: a node joins the chain that holds all its users, unless it is smaller
  // than the chain's result and would be computed again for each broadcast element.
  void chain_elementwise_nodes() {
    const size_t first_chain = groups_.size();
    std::vector<int> users_group(graph_.size(), none);
    for (const Tensor& output : graph_.outputs()) users_group[graph_.index_of(output)] = several;
    for (int index = graph_.size() - 1; index >= 0; --index) {
      const Tensor& x = graph_.nodes()[index];
      if (is_free(index)) {
        const int chain = users_group[index];
        const bool joins = chain >= static_cast<int>(first_chain) &&
                           groups_[chain].nodes.front().size() == x.size() &&
                           groups_[chain].nodes.size() < longest_chain;
        join(joins ? chain : new_group(), x);
      }
      for (const Tensor& input : inputs_of(x)) {
        int& group = users_group[graph_.index_of(input)];
        group = group == none || group == group_of_[index] ? group_of_[index] : several;
      }
    }
    for (Group& chain : std::span(groups_).subspan(first_chain)) std::ranges::reverse(chain.nodes);
  }

  const Graph& graph_;
  Schedule schedule_;
  std::vector<int> last_user_;
  std::vector<int> group_of_;
  std::vector<Group> groups_;
};

}  // namespace

bool is_activation(const Tensor& x) {
  const auto* unary = as<kind::Unary>(x);
  return unary != nullptr &&
         (unary->function >= UnaryFunction::sigmoid || unary->function == UnaryFunction::tanh);
}

Schedule make_schedule(const Graph& graph, Folding folding) {
  return Scheduler(graph, folding).finish();
}

}  // namespace tercel
