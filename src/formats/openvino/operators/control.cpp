#include <limits>

#include "core/shapes.h"
#include "formats/openvino/operators/attributes.h"
#include "formats/openvino/operators/families.h"
#include "formats/openvino/wiring.h"
#include "ops/axes.h"
#include "program/program.h"
#include "program/rows.h"

namespace tercel::openvino {
namespace {

bool is_true(const Call& call, const Tensor& condition) {
  require(condition.size() == 1, "a condition has one element, not the shape {}",
          condition.shape());
  return call.read(condition).to_integers()[0] != 0;
}

Tensor identity(const Call& call) { return call.input(0); }

/// The reader puts the variable before the optional operand that it starts as.
Tensor read_value(const Call& call) {
  const Tensor& variable = call.input(0);
  if (variable.shape() != unset_variable) return variable;
  return call.has_input(1) ? call.input(1)
                           : full(variable.dtype(), Shape(integers(call, "variable_shape")), 0);
}

LazyValues branch(const Call& call) {
  return call.run(*call.attribute<Body>(is_true(call, call.input(0)) ? "then_body" : "else_body"));
}

/// The parts of `x`, in the order of the rounds, along a new first axis.
Tensor parts_of(const Tensor& x, const Slicing& slicing) {
  const int axis = resolve_axis(slicing.axis, x.rank());
  const auto place = [&](int64_t bound) { return bound < 0 ? bound + x.extent(axis) + 1 : bound; };
  const auto [first, last] = std::minmax({place(slicing.start), place(slicing.end)});
  require(first >= 0 && last <= x.extent(axis), "it cannot slice from {} to {}", slicing.start,
          slicing.end);
  const int64_t length = std::abs(slicing.stride);
  Shape shape = x.shape();
  shape[axis] = length;
  shape.insert(axis, (last - first) / length);
  const Tensor parts = ops::move_axis(reshape(slice(x, axis, first, last - first), shape), axis, 0);
  return slicing.stride > 0 ? parts : ops::flip(parts, 0);
}

/// The converse.
Tensor joined(const Tensor& parts, const Slicing& slicing) {
  const int axis = resolve_axis(slicing.axis, parts.rank() - 1);
  return ops::merge_axes(ops::move_axis(slicing.stride > 0 ? parts : ops::flip(parts, 0), 0, axis),
                         axis, axis + 2);
}

/// Runs a body round by round, as its wiring says.
class Rounds {
 public:
  explicit Rounds(const Call& call)
      : call_(call),
        body_(*call.attribute<Body>("body")),
        wiring_(call.once([] { return Wiring(); })),
        outputs_(body_.outputs.size()),
        stacks_(wiring_.yields.size(), Stack(call)) {
    call.run_each_time();
    for (const Wiring::Feed& feed : wiring_.feeds) {
      if (feed.carried) outputs_[*feed.carried] = call.input(feed.operand);
      if (!feed.slicing) continue;
      const Tensor parts = parts_of(call.input(feed.operand), *feed.slicing);
      limit_ = std::min(limit_.value_or(parts.extent(0)), parts.extent(0));
      sliced_.emplace_back(call, parts);
    }
  }

  /// How many rounds the sliced operands last, if there are any.
  std::optional<int64_t> limit() const { return limit_; }

  /// Up to `most`, for as long as the body wants to go on.
  LazyValues run(int64_t most) {
    for (int64_t round = 0; round < most; ++round) {
      outputs_ = call_.run_round(body_, inputs_of(round));
      for (size_t i = 0; i < stacks_.size(); ++i) {
        const Wiring::Yield& yield = wiring_.yields[i];
        if (yield.slicing && call_.wants_output(static_cast<int>(i)))
          stacks_[i].add(tensor_in(outputs_[yield.output]));
      }
      if (wiring_.condition && !is_true(call_, tensor_in(outputs_[*wiring_.condition]))) break;
    }
    LazyValues results(stacks_.size());
    for (size_t i = 0; i < stacks_.size(); ++i) {
      if (call_.wants_output(static_cast<int>(i)))
        results[i] = result(wiring_.yields[i], stacks_[i]);
    }
    return results;
  }

 private:
  LazyValues inputs_of(int64_t round) const {
    LazyValues inputs;
    auto parts = sliced_.begin();
    for (const Wiring::Feed& feed : wiring_.feeds) {
      if (feed.slicing) {
        inputs.emplace_back((*parts++)[round]);
      } else if (feed.carried) {
        inputs.push_back(round == 0 ? call_.value(feed.operand) : outputs_[*feed.carried]);
      } else {
        const ValueInfo& counter = body_.declared_inputs[inputs.size()];
        const Array number = Array::scalar(counter.declares_dtype ? counter.dtype : DType::i64,
                                           static_cast<double>(round));
        inputs.emplace_back(
            call_.result(counter.shape && !counter.shape->empty() ? number.reshaped({1}) : number));
      }
    }
    return inputs;
  }

  LazyValue result(const Wiring::Yield& yield, const Stack& stack) const {
    if (!stack.empty()) return joined(stack.finish(), *yield.slicing);
    if (!yield.slicing && !is_absent(outputs_[yield.output])) return outputs_[yield.output];
    const ValueInfo& declared = body_.declared_outputs[yield.output];
    require(yield.slicing && declared.shape && declared.declares_dtype,
            "it ran no round, so {:?} has no value", declared.name);
    Shape shape;
    for (const Dimension& axis : *declared.shape) shape.push_back(axis.extent.value_or(0));
    shape[resolve_axis(yield.slicing->axis, shape.size())] = 0;
    return call_.result(Array::zeros(declared.dtype, shape));
  }

  const Call& call_;
  const Region& body_;
  const Wiring& wiring_;
  LazyValues outputs_;  // of the latest round
  std::vector<Stack> stacks_;
  std::vector<Rows> sliced_;
  std::optional<int64_t> limit_;
};

LazyValues loop(const Call& call) {
  constexpr int64_t endless = std::numeric_limits<int64_t>::max();
  Rounds rounds(call);
  const int64_t trips = is_true(call, call.input(1)) ? integer_input(call, 0) : 0;
  return rounds.run(std::min(trips < 0 ? endless : trips, rounds.limit().value_or(endless)));
}

LazyValues tensor_iterator(const Call& call) {
  Rounds rounds(call);
  if (!rounds.limit()) fail(ErrorCode::unsupported, "it slices none of its operands");
  return rounds.run(*rounds.limit());
}

}  // namespace

Family control_operators() {
  return {
      {"Assign", identity}, {"Identity", identity},    {"If", branch},
      {"Loop", loop},       {"ReadValue", read_value}, {"TensorIterator", tensor_iterator},
  };
}

}  // namespace tercel::openvino
