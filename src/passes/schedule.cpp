#include "passes/schedule.h"

#include <algorithm>
#include <array>

#include "passes/match.h"

namespace tercel {
namespace {

// Bounds the blocks that a chain keeps in L1 at once.
constexpr size_t longest_chain = 32;

constexpr int none = -1;
constexpr int several = -2;

bool is_activation(const Tensor& x) {
  using enum UnaryFunction;
  return std::ranges::any_of(
      std::array{clip, leaky_relu, sigmoid, tanh, silu, gelu, gelu_tanh, hard_swish},
      [&](UnaryFunction function) { return is(x, function); });
}

/// Whether `x` is of that kind, with one scale and one zero point.
template <class Coding>
bool is_plain(const Tensor& x) {
  return x && is<Coding>(x) && input_of(x, 1).size() == 1 && input_of(x, 2).size() == 1;
}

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

  Schedule finish(bool fuses) && {
    groups_.reserve(graph_.size());
    for (int index = 0; index < graph_.size(); ++index) {
      if (!is_free(index)) continue;
      if (!fuses) {
        join(new_group(), graph_.nodes()[index]);
      } else if (!is_elementwise(graph_.nodes()[index]) && !is_inner_concat(index)) {
        start_group(index);
      }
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

  /// The one node that uses `x`, if it is free to join its group.
  Tensor successor(const Tensor& x) const {
    const int index = graph_.index_of(x);
    const int user = last_user_[index];
    if (graph_.use_count(index) != 1 || user == none || !is_free(user)) return {};
    const Tensor& next = graph_.nodes()[user];
    const bool is_first_operand = is<kind::Binary>(next) || same(input_of(next), x);
    return is_first_operand && next.shape() == x.shape() ? next : Tensor();
  }

  /// Whether a concatenation only goes into one along a lower axis, as the rows of a block matrix
  /// do. Those of channels are left to `find_joins`.
  bool is_inner_concat(int index) const {
    const auto* inner = as<kind::Concat>(graph_.nodes()[index]);
    const int user = last_user_[index];
    if (inner == nullptr || graph_.use_count(index) != 1 || user == none) return false;
    const auto* outer = as<kind::Concat>(graph_.nodes()[user]);
    return outer != nullptr && outer->axis < inner->axis && outer->axis != 1 && inner->axis != 1;
  }

  void join_inner_concats(int group, const Tensor& x) {
    for (const Tensor& part : inputs_of(x)) {
      if (const int index = graph_.index_of(part); !is_free(index) || !is_inner_concat(index))
        continue;
      join_inner_concats(group, part);
      join(group, part);
    }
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
    if (is<kind::Concat>(anchor)) join_inner_concats(id, anchor);
    join(id, anchor);
    const bool is_quantized = is<kind::QuantizedMatMul, kind::QuantizedConv>(anchor);
    if (is_quantized) {
      const Tensor next = successor(anchor);
      if (!next || !is<kind::Cast>(next) || next.dtype() != DType::f32) return;
      if (as<kind::Cast>(next)->keeps_bits) return;
      join(id, next);
    }
    const bool is_layer = is_matmul(anchor) || as_conv(anchor) != nullptr;
    const bool is_norm =
        is<kind::Normalize>(anchor) && as<kind::Normalize>(anchor)->axis_count == 1;
    if (groups_[id].result().dtype() != DType::f32 || !(is_layer || is_norm)) return;

    Epilogue& epilogue = groups_[id].epilogue;
    const auto per_feature = [&](const Tensor& x) { return is_per_feature(x, anchor); };
    epilogue.scale = absorb(id, BinaryFunction::multiply, per_feature);
    epilogue.bias = absorb(id, BinaryFunction::add, per_feature);
    if (!is_layer) return;
    if (is_quantized) absorb_rounding(id);
    absorb_residual(id, is_quantized);
    if (const Tensor next = successor(groups_[id].result()); next && is_activation(next)) {
      join(id, epilogue.activation = next);
      const bool clips = is(next, UnaryFunction::clip);
      if (clips && !epilogue.residual) epilogue.residual_last = absorb_residual(id, is_quantized);
      if (!is_quantized && !epilogue.residual_last) {
        epilogue.last_scale = absorb_number(id, BinaryFunction::multiply);
        epilogue.last_bias = absorb_number(id, BinaryFunction::add);
      }
      if (!clips) return;
    }
    if (const Tensor next = successor(groups_[id].result());
        is_quantized && is_plain<kind::Quantize>(next)) {
      join(id, epilogue.result_coding = next);
    }
  }

  /// Takes in the next node if it is `function` with an operand that `accepts`, and gives that.
  template <class Predicate>
  Tensor absorb(int id, BinaryFunction function, const Predicate& accepts) {
    const Tensor last = groups_[id].result();
    const Tensor next = successor(last);
    if (!next || !is(next, function)) return {};
    const Tensor& operand = input_of(next, same(input_of(next), last) ? 1 : 0);
    if (!accepts(operand)) return {};
    join(id, next);
    return operand;
  }

  std::optional<double> absorb_number(int id, BinaryFunction function) {
    const Tensor number =
        absorb(id, function, [](const Tensor& x) { return scalar_value(x).has_value(); });
    return number ? scalar_value(number) : std::nullopt;
  }

  void absorb_rounding(int id) {
    const Tensor there = successor(groups_[id].result());
    const Tensor back = is_plain<kind::Quantize>(there) ? successor(there) : Tensor();
    if (!is_plain<kind::Dequantize>(back) || !same(input_of(there, 1), input_of(back, 1)) ||
        !same(input_of(there, 2), input_of(back, 2))) {
      return;
    }

    join(id, groups_[id].epilogue.rounding = there);
    join(id, back);
  }

  bool absorb_residual(int id, bool reads_bytes) {
    Group& group = groups_[id];
    const Tensor residual = absorb(id, BinaryFunction::add, [&](const Tensor& x) {
      return x.shape() == group.anchor().shape();
    });
    if (!residual) return false;
    group.epilogue.residual = residual;
    const int index = graph_.index_of(residual);
    if (reads_bytes && is_plain<kind::Dequantize>(residual) && is_free(index) &&
        graph_.use_count(index) == 1 && input_of(residual).shape() == residual.shape()) {
      group_of_[index] = id;
      group.nodes.insert(group.nodes.end() - 1, residual);
      group.epilogue.residual_coding = residual;
      group.epilogue.residual = input_of(residual);
    }
    return true;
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

Schedule make_schedule(const Graph& graph, Folding folding, bool fuses) {
  return Scheduler(graph, folding).finish(fuses);
}

}  // namespace tercel
