#include "ops/cells.h"

#include <array>

#include "graph/node.h"

namespace tercel::ops {
namespace {

/// input @ `input` + state @ `recurrent` + `bias`. Any of them may be absent.
struct Affine {
  Tensor input;
  Tensor recurrent;
  Tensor bias;
};

constexpr std::array terms{&Affine::input, &Affine::recurrent, &Affine::bias};

std::optional<Affine> operator+(std::optional<Affine> a, const std::optional<Affine>& b) {
  if (!a || !b) return {};
  for (const auto term : terms) {
    if (const Tensor& addend = *b.*term) *a.*term = *a.*term ? *a.*term + addend : addend;
  }
  return a;
}

/// The operands of a commutative function, in both orders. None if `x` is something else.
std::vector<std::pair<Tensor, Tensor>> orders_of(const Tensor& x, BinaryFunction function) {
  if (!is(x, function)) return {};
  return {{input_of(x, 0), input_of(x, 1)}, {input_of(x, 1), input_of(x, 0)}};
}

/// What is beside `factor` in the product `x`.
Tensor cofactor(const Tensor& x, const Tensor& factor) {
  for (const auto& [a, b] : orders_of(x, BinaryFunction::multiply)) {
    if (same(a, factor)) return b;
  }
  return {};
}

/// Outside of training, the masks of dropout are all ones.
Tensor without_ones(const Tensor& x) {
  const Tensor other = cofactor(x, full(x.dtype(), x.shape(), 1));
  return other && other.shape() == x.shape() ? other : x;
}

class Matcher {
 public:
  explicit Matcher(const Carried& hidden) : found_{.hidden = hidden} {}

  // c' = sigmoid(f) * c + sigmoid(i) * tanh(g), h' = sigmoid(o) * tanh(c')
  std::optional<FoundCell> lstm(const Carried& cell) {
    const Tensor output = cofactor(found_.hidden.after, tanh(cell.after));
    for (const auto& [kept, added] : orders_of(cell.after, BinaryFunction::add)) {
      for (const auto& [input, candidate] : orders_of(added, BinaryFunction::multiply)) {
        found_.cell = cell;
        if (finish(Cell::lstm, {gate(input), gate(output), gate(cofactor(kept, cell.before)),
                                argument(candidate, UnaryFunction::tanh)}))
          return found_;
      }
    }
    return {};
  }

  // h' = z * h + (1 - z) * tanh(g), where a reset gate scales h in g, or its product
  std::optional<FoundCell> gru() {
    for (const auto& [kept, added] : orders_of(found_.hidden.after, BinaryFunction::add)) {
      const Tensor update = cofactor(kept, found_.hidden.before);
      const Tensor candidate = update ? cofactor(added, 1 - update) : Tensor();
      if (!candidate || !is(candidate, UnaryFunction::tanh)) continue;
      if (resets_after_product(update, input_of(candidate)) ||
          resets_state(update, input_of(candidate)))
        return found_;
    }
    return {};
  }

 private:
  bool resets_after_product(const Tensor& update, const Tensor& sum) {
    for (const auto& [fresh, scaled] : orders_of(sum, BinaryFunction::add)) {
      for (const auto& [reset, product] : orders_of(scaled, BinaryFunction::multiply)) {
        std::optional<Affine> candidate = affine(fresh);
        const std::optional<Affine> recalled = affine(product);
        if (!candidate || !recalled || candidate->recurrent || recalled->input) continue;
        candidate->recurrent = recalled->recurrent;
        if (!finish(Cell::gru, {gate(update), gate(reset), candidate})) continue;
        found_.layer.reset_after_product = true;
        if (recalled->bias)
          found_.layer.recurrent_bias = pad(recalled->bias, {2 * width()}, {0}, 0);
        return true;
      }
    }
    return false;
  }

  bool resets_state(const Tensor& update, const Tensor& sum) {
    const std::optional<Affine> update_sum = gate(update);
    seeks_reset_ = true;
    const std::optional<Affine> candidate = affine(sum);
    seeks_reset_ = false;
    return finish(Cell::gru, {update_sum, gate(reset_), candidate});
  }

  int64_t width() const { return found_.hidden.before.extent(-1); }

  std::optional<Affine> gate(const Tensor& x) { return argument(x, UnaryFunction::sigmoid); }

  std::optional<Affine> argument(const Tensor& x, UnaryFunction function) {
    if (!x) return {};
    if (is(x, function)) return affine(input_of(x));
    // Gates may be parted after their function.
    const bool is_part = is<kind::Slice>(x) && is(input_of(x), function);
    return is_part ? affine(with_inputs(x, {input_of(input_of(x))})) : std::nullopt;
  }

  std::optional<Affine> affine(const Tensor& x, int depth = 6) {
    if (depth == 0 || x.rank() != 2) return {};
    if (is<kind::MatMul>(x) && is_constant(input_of(x, 1)))
      return product(without_ones(input_of(x)), input_of(x, 1));
    if (const auto* part = as<kind::Slice>(x); part != nullptr && part->axis == 1) {
      std::optional<Affine> whole = affine(input_of(x), depth - 1);
      for (const auto term : terms) {
        if (whole && *whole.*term)
          *whole.*term = slice(*whole.*term, -1, part->start, x.extent(1), part->step);
      }
      return whole;
    }
    if (!is(x, BinaryFunction::add)) return {};
    const auto addend = [&](const Tensor& y) -> std::optional<Affine> {
      if (is_constant(y) && (y.size() == 1 || y.size() == y.extent(-1)))
        return Affine{.bias = broadcast_to(reshape(y, {y.size()}), {x.extent(1)})};
      return y.shape() == x.shape() ? affine(y, depth - 1) : std::nullopt;
    };
    return addend(input_of(x, 0)) + addend(input_of(x, 1));
  }

  std::optional<Affine> product(const Tensor& x, const Tensor& weights) {
    const auto* joined = as<kind::Concat>(x);
    if (joined == nullptr || joined->axis != 1) return product_of_one(x, weights);
    std::optional<Affine> total = Affine();
    for (int64_t start = 0; const Tensor& part : inputs_of(x)) {
      total = total + product_of_one(part, slice(weights, 0, start, part.extent(1)));
      start += part.extent(1);
    }
    return total;
  }

  std::optional<Affine> product_of_one(const Tensor& x, const Tensor& weights) {
    const Tensor& hidden = found_.hidden.before;
    if (same(x, hidden))
      return seeks_reset_ ? std::nullopt : std::optional(Affine{.recurrent = weights});
    if (const Tensor reset = cofactor(x, hidden)) {
      if (!seeks_reset_ || (reset_ && !same(reset_, reset))) return {};
      reset_ = reset;
      return Affine{.recurrent = weights};
    }
    if (!found_.input) found_.input = x;
    return same(x, found_.input) ? std::optional(Affine{.input = weights}) : std::nullopt;
  }

  /// False unless each gate sees both the input and the state.
  bool finish(Cell cell, const std::vector<std::optional<Affine>>& gates) {
    const Tensor& hidden = found_.hidden.before;
    std::vector<Tensor> inputs;
    std::vector<Tensor> recurrents;
    std::vector<Tensor> biases;
    for (const std::optional<Affine>& each : gates) {
      if (!each || !each->input || !each->recurrent || each->input.extent(1) != width() ||
          each->recurrent.extent(1) != width())
        return false;
      inputs.push_back(each->input);
      recurrents.push_back(each->recurrent);
      biases.push_back(each->bias ? each->bias : full(hidden.dtype(), {width()}, 0));
    }
    found_.layer = {.cell = cell,
                    .input_weights = matrix_transpose(concat(inputs, 1)),
                    .recurrent_weights = matrix_transpose(concat(recurrents, 1)),
                    .input_bias = concat(biases, 0),
                    .recurrent_bias = full(hidden.dtype(), {gate_count(cell) * width()}, 0)};
    return found_.input.extent(0) == hidden.extent(0);
  }

  FoundCell found_;
  bool seeks_reset_ = false;
  Tensor reset_;
};

}  // namespace

std::optional<FoundCell> find_cell(std::span<const Carried> states) {
  for (const auto& [before, after] : states) {
    if (!is_float(before.dtype()) || before.rank() != 2 || after.dtype() != before.dtype() ||
        after.shape() != states[0].before.shape() || before.shape() != after.shape())
      return {};
  }
  if (states.size() == 1) return Matcher(states[0]).gru();
  if (states.size() != 2) return {};
  std::optional<FoundCell> found = Matcher(states[0]).lstm(states[1]);
  return found ? found : Matcher(states[1]).lstm(states[0]);
}

}  // namespace tercel::ops
