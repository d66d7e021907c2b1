// TensorFlow has no recurrent layer for the CPU, only loops over cells. One round is traced over
// placeholders, and the graph that it builds tells whether the loop is such a layer.

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "formats/arguments.h"
#include "formats/tensorflow/operators/loops.h"
#include "formats/tensorflow/operators/tensor_list.h"
#include "ops/cells.h"
#include "program/walk.h"
#include "tercel/error.h"

namespace tercel::tensorflow {
namespace {

class Probe {
 public:
  Probe(const Call& call, const Loop& loop) : call_(call), loop_(loop) {}

  std::optional<LazyValues> results() {
    if (!trace_round()) return {};
    const std::optional<ops::FoundCell> cell = ops::find_cell(states_);
    const std::optional<int64_t> steps =
        cell ? round_count(tensor_in(call_.run(loop_.condition, loop_.changing(before_))[0]))
             : std::nullopt;
    const Tensor x = steps && *steps > 0 ? rows_behind(cell->input, *steps) : Tensor();
    if (!x) return {};
    const Tensor memory = cell->cell ? initial_of(cell->cell->before) : Tensor();
    const Recurrence layer =
        ops::run_layer(cell->layer, x, initial_of(cell->hidden.before), memory, {});

    LazyValues results = loop_.initial;
    for (size_t i = 0; i < results.size(); ++i) {
      if (loop_.roles[i] == Role::written) {
        if (!same(writes_[i].item, cell->hidden.after)) return {};
        results[i] = filled(TensorList(call_, results[i]), writes_[i].index, layer);
        if (is_absent(results[i])) return {};
      } else if (loop_.roles[i] == Role::carried) {
        const Tensor& variable = tensor_in(before_[i]);
        results[i] = is_counter(variable) ? initial_of(variable) + static_cast<double>(*steps)
                     : same(variable, cell->hidden.before) ? layer.hidden
                                                           : layer.cell;
      }
    }
    return results;
  }

 private:
  struct Write {
    Tensor index;
    Tensor item;
  };

  /// False unless all that the loop carries is tensors.
  bool trace_round() {
    before_.resize(loop_.roles.size());
    writes_.resize(before_.size());
    for (size_t i = 0; i < before_.size(); ++i) {
      if (loop_.roles[i] != Role::carried) continue;
      const auto* first = std::get_if<Tensor>(&loop_.initial[i]);
      if (first == nullptr) return false;
      before_[i] = placeholder(first->dtype(), first->shape());
      initial_.emplace(identity_of(tensor_in(before_[i])), *first);
    }
    const LazyValues after = call_.run(loop_.body, loop_.changing(before_));
    auto next = after.begin();
    for (size_t i = 0; i < before_.size(); ++i) {
      if (loop_.roles[i] == Role::written) writes_[i] = {tensor_in(*next++), tensor_in(*next++)};
      if (loop_.roles[i] != Role::carried) continue;
      const ops::Carried variable{tensor_in(before_[i]), tensor_in(*next++)};
      const bool counts = is_integer(variable.before.dtype()) && variable.before.rank() == 0 &&
                          same(variable.after, variable.before + 1);
      if (counts) {
        counters_.push_back(variable.before);
      } else {
        states_.push_back(variable);
      }
    }
    return true;
  }

  bool is_counter(const Tensor& x) const {
    return std::ranges::any_of(counters_, [&](const Tensor& counter) { return same(counter, x); });
  }

  const Tensor& initial_of(const Tensor& variable) const {
    return initial_.at(identity_of(variable));
  }
  int64_t value_of(const Tensor& x) const { return call_.read(x).to_integers()[0]; }

  bool changes(const Tensor& x) const {
    std::unordered_set<Fingerprint> seen;
    finish_operands_first(
        x, [&](const Tensor& y) { return is_constant(y) || seen.contains(identity_of(y)); },
        [&](const Tensor& y) { seen.insert(identity_of(y)); });
    return std::ranges::any_of(initial_,
                               [&](const auto& variable) { return seen.contains(variable.first); });
  }

  /// If the condition is only that counters are below their limits.
  std::optional<int64_t> round_count(const Tensor& condition, int depth = 2) const {
    if (is(condition, BinaryFunction::bitwise_and) && depth > 0) {
      const std::optional<int64_t> a = round_count(input_of(condition, 0), depth - 1);
      const std::optional<int64_t> b = round_count(input_of(condition, 1), depth - 1);
      return a && b ? std::min(a, b) : std::nullopt;
    }
    if (!is(condition, BinaryFunction::less) || condition.rank() > 0 ||
        !is_counter(input_of(condition)) || changes(input_of(condition, 1)))
      return {};
    const int64_t first = value_of(initial_of(input_of(condition)));
    return first >= 0 ? std::optional(std::max(value_of(input_of(condition, 1)), first) - first)
                      : std::nullopt;
  }

  /// The `steps` rows that the rounds take, if `row` is the one at a counter.
  Tensor rows_behind(const Tensor& row, int64_t steps) const {
    if (!is<kind::Gather>(row) || changes(input_of(row))) return {};
    const Tensor& rows = input_of(row);
    for (const Tensor& counter : counters_) {
      if (same(row, take(rows, counter, 0)))
        return slice(rows, 0, value_of(initial_of(counter)), steps);
    }
    return {};
  }

  /// Nothing, unless the rounds fill the whole list, or all set one item.
  LazyValue filled(const TensorList& list, const Tensor& index, const Recurrence& layer) const {
    if (is_constant(index))
      return list.with_item(value_of(reshape(index, {})), layer.hidden).value();
    const bool fills_all = is_counter(index) && value_of(initial_of(index)) == 0 &&
                           list.length() <= layer.sequence.extent(0);
    return fills_all ? layer.sequence : LazyValue();
  }

  const Call& call_;
  const Loop& loop_;
  LazyValues before_;  // a placeholder for each carried variable
  std::unordered_map<Fingerprint, Tensor> initial_;
  std::vector<Write> writes_;
  std::vector<Tensor> counters_;
  std::vector<ops::Carried> states_;
};

}  // namespace

std::optional<LazyValues> as_recurrent_layer(const Call& call, const Loop& loop) {
  if (!is_traced(call)) return {};
  try {
    return Probe(call, loop).results();
  } catch (const Error&) {
    return {};  // the rounds will say what is wrong, if any of them runs into it
  }
}

}  // namespace tercel::tensorflow
