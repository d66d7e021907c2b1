// Sequences and optional values.

#include <algorithm>

#include "core/memory_budget.h"
#include "core/shapes.h"
#include "formats/onnx/operators/arguments.h"
#include "formats/onnx/operators/families.h"
#include "ops/axes.h"

namespace tercel::onnx {
namespace {

/// The position that an operand gives, which may count from the end. It is at most `last`.
int64_t position_in(const Sequence& sequence, const Call& call, int input, int64_t last) {
  const int64_t given = call.has_input(input) ? integer_input(call, input) : last;
  const int64_t position = given < 0 ? given + sequence.size() : given;
  require(position >= 0 && position <= last,
          "position {} is out of range for a sequence of length {}", given, sequence.size());
  return position;
}

std::vector<Tensor> items_of(const Sequence& sequence) {
  return {sequence.items().begin(), sequence.items().end()};
}

void expect_one_type(const Tensor& item, const Tensor& other) {
  require(item.dtype() == other.dtype(), "a sequence cannot hold both {} and {}", item.dtype(),
          other.dtype());
}

LazyValues empty(const Call& /*call*/) { return {Sequence()}; }

LazyValues construct(const Call& call) {
  for (const Tensor& item : call.inputs()) expect_one_type(call.input(0), item);
  return {Sequence(call.inputs())};
}

LazyValues insert(const Call& call) {
  const Sequence& sequence = sequence_in(call.value(0));
  if (sequence.size() > 0) expect_one_type(sequence.items()[0], call.input(1));
  const int64_t position = position_in(sequence, call, 2, sequence.size());
  if (position == sequence.size()) return {sequence.appended(call.input(1))};
  std::vector<Tensor> items = items_of(sequence);
  items.insert(items.begin() + position, call.input(1));
  return {Sequence(std::move(items))};
}

LazyValues erase(const Call& call) {
  const Sequence& sequence = sequence_in(call.value(0));
  const int64_t position = position_in(sequence, call, 1, sequence.size() - 1);
  std::vector<Tensor> items = items_of(sequence);
  items.erase(items.begin() + position);
  return {Sequence(std::move(items))};
}

Tensor at(const Call& call) {
  const Sequence& sequence = sequence_in(call.value(0));
  return sequence.items()[position_in(sequence, call, 1, sequence.size() - 1)];
}

Tensor length(const Call& call) {
  return call.result(Array::of<int64_t>({}, {sequence_in(call.value(0)).size()}));
}

Tensor join(const Call& call) {
  const std::span<const Tensor> items = sequence_in(call.value(0)).items();
  require(!items.empty(), "there is nothing to join");
  const int64_t axis = call.attribute<int64_t>("axis");
  return flag(call, "new_axis") ? ops::stack(items, axis) : concat(items, axis);
}

LazyValues split(const Call& call) {
  const Tensor& x = call.input(0);
  const int axis = axis_of(call, x, 0);
  const int64_t extent = x.extent(axis);
  const bool keeps_axis = call.has_input(1) || flag(call, "keepdims", true);
  Integers lengths;
  if (call.has_input(1) && call.input(1).rank() > 0) {
    lengths = call.integers(1);
  } else {
    const int64_t each = call.has_input(1) ? integer_input(call, 1) : 1;
    require(each > 0, "it cannot split into parts of length {}", each);
    const Charge charge(extent / each * int64_t{sizeof(each)});
    for (int64_t left = extent; left > 0; left -= each) lengths.push_back(std::min(each, left));
  }
  std::vector<Tensor> parts;
  int64_t start = 0;
  for (const int64_t count : lengths) {
    const Tensor part = slice(x, axis, start, count);
    parts.push_back(keeps_axis ? part : squeeze(part, axis));
    start += count;
  }
  require(start == extent, "its parts add up to {}, not {}", start, extent);
  return {Sequence(std::move(parts))};
}

LazyValues optional(const Call& call) { return {call.has_input(0) ? call.value(0) : LazyValue()}; }

Tensor has_element(const Call& call) {
  return scalar(DType::boolean, is_absent(optional(call)[0]) ? 0 : 1);
}

LazyValues get_element(const Call& call) {
  require(!is_absent(call.value(0)), "the optional value is absent");
  return {call.value(0)};
}

}  // namespace

Family sequence_operators() {
  return {
      {"ConcatFromSequence", join},
      {"Optional", optional},
      {"OptionalGetElement", get_element},
      {"OptionalHasElement", has_element},
      {"SequenceAt", at},
      {"SequenceConstruct", construct},
      {"SequenceEmpty", empty},
      {"SequenceErase", erase},
      {"SequenceInsert", insert},
      {"SequenceLength", length},
      {"SplitToSequence", split},
  };
}

}  // namespace tercel::onnx
