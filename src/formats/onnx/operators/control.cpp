#include <limits>

#include "formats/onnx/operators/arguments.h"
#include "formats/onnx/operators/families.h"
#include "ops/axes.h"
#include "program/program.h"
#include "program/rows.h"

namespace tercel::onnx {
namespace {

bool is_true(const Call& call, const LazyValue& condition) {
  const Tensor& x = tensor_in(condition);
  require(x.dtype() == DType::boolean && x.size() == 1, "a condition is one bool, not {}",
          type_label(condition));
  return call.read(x).bytes()[0] != std::byte{0};
}

/// The attribute's graph, which gives the step's outputs after `more` of its own.
const Region& graph_of(const Call& call, std::string_view name, int more = 0) {
  const Region& graph = *call.attribute<Body>(name);
  if (std::ssize(graph.outputs) != more + call.output_count()) {
    fail(ErrorCode::invalid_model, "its {} should give {} outputs, not {}", name,
         more + call.output_count(), graph.outputs.size());
  }
  return graph;
}

LazyValues inputs_between(const Call& call, int first, int last) {
  LazyValues values;
  for (int i = first; i < last; ++i) values.push_back(call.value(i));
  return values;
}

/// The values that a body's rounds hand on, and those that are stacked from them all.
class Rounds {
 public:
  /// The body's outputs are `more` of the operator's own, then the carried ones, then the stacked.
  Rounds(const Call& call, LazyValues carried, int more)
      : call_(call),
        body_(graph_of(call, "body", more)),
        carried_(std::move(carried)),
        more_(more) {
    if (std::ssize(carried_) > call.output_count()) {
      fail(ErrorCode::invalid_model, "it carries {} values, but has {} outputs", carried_.size(),
           call.output_count());
    }
    stacks_ = std::vector(call.output_count() - carried_.size(), Stack(call));
  }

  const Region& body() const { return body_; }

  /// Runs the body on `before`, the carried values and `after`. Gives the operator's own outputs.
  LazyValues run(LazyValues before, LazyValues after = {}) {
    std::ranges::move(carried_, std::back_inserter(before));
    std::ranges::move(after, std::back_inserter(before));
    LazyValues outputs = call_.run_round(body_, std::move(before));
    auto next = outputs.begin() + more_;
    for (LazyValue& value : carried_) value = std::move(*next++);
    for (Stack& stack : stacks_) stack.add(tensor_in(*next++));
    outputs.resize(more_);
    return outputs;
  }

  /// The carried values, and then the stacks.
  LazyValues finish() && {
    for (const Stack& stack : stacks_) {
      const ValueInfo& declared = body_.declared_outputs[more_ + carried_.size()];
      carried_.emplace_back(stack.empty() ? call_.result(no_rows_of(declared)) : stack.finish());
    }
    return std::move(carried_);
  }

 private:
  static Array no_rows_of(const ValueInfo& row) {
    if (!row.declares_dtype) {
      fail(ErrorCode::unsupported, "it ran no round, and its body declares no type for {:?}",
           row.name);
    }
    Shape shape{0};
    for (const Dimension& axis : row.shape.value_or(std::vector<Dimension>()))
      shape.push_back(axis.extent.value_or(0));
    return Array::zeros(row.dtype, shape);
  }

  const Call& call_;
  const Region& body_;
  LazyValues carried_;
  int more_;
  std::vector<Stack> stacks_;
};

LazyValues branch(const Call& call) {
  return call.run(graph_of(call, is_true(call, call.value(0)) ? "then_branch" : "else_branch"));
}

/// Some exporters declare the counter or the condition as a list of one.
Shape shape_of_one(const Region& body, size_t input) {
  if (input >= body.declared_inputs.size()) return {};
  const auto& declared = body.declared_inputs[input].shape;
  return declared && declared->size() == 1 ? Shape{1} : Shape{};
}

LazyValues loop(const Call& call) {
  call.run_each_time();
  Rounds rounds(call, inputs_between(call, 2, call.input_count()), 1);
  const int64_t most =
      call.has_input(0) ? integer_input(call, 0) : std::numeric_limits<int64_t>::max();
  const bool only_counts = call.has_input(0) && !call.has_input(1);
  const Shape counter_shape = shape_of_one(rounds.body(), 0);
  const Array first_condition =
      Array::scalar(DType::boolean, !call.has_input(1) || is_true(call, call.value(1)) ? 1 : 0);
  LazyValue condition = call.result(first_condition.reshaped(shape_of_one(rounds.body(), 1)));
  for (int64_t round = 0; round < most && (only_counts || is_true(call, condition)); ++round) {
    condition = rounds.run(
        {call.result(Array::of<int64_t>(counter_shape, {round})), std::move(condition)})[0];
  }
  return std::move(rounds).finish();
}

/// Entry `index` of a list that may be left out.
int64_t setting(const Call& call, std::string_view name, size_t index) {
  const auto* list = call.find_attribute<Integers>(name);
  if (list == nullptr) return 0;
  if (index >= list->size()) fail(ErrorCode::invalid_model, "its {} is too short", name);
  return (*list)[index];
}

/// Runs a round for each position along the first axis of all `scanned`.
LazyValues scan_rows(const Call& call, LazyValues states, std::span<const Tensor> scanned,
                     std::string_view directions) {
  Rounds rounds(call, std::move(states), 0);
  const int64_t length = scanned[0].extent(0);
  std::vector<Rows> wholes;
  for (const Tensor& x : scanned) {
    require(x.extent(0) == length, "it scans axes of lengths {} and {} together", length,
            x.extent(0));
    wholes.emplace_back(call, setting(call, directions, wholes.size()) != 0 ? ops::flip(x, 0) : x);
  }
  for (int64_t position = 0; position < length; ++position) {
    LazyValues rows;
    for (const Rows& whole : wholes) rows.emplace_back(whole[position]);
    rounds.run({}, std::move(rows));
  }
  return std::move(rounds).finish();
}

/// Version 8, where all values have a batch axis, and each entry may have a length of its own.
LazyValues scan_batch(const Call& call, int first_scanned) {
  const int64_t length = call.input(first_scanned).extent(1);
  const Integers lengths =
      call.has_input(0) ? call.compute(call.input(0)).to_integers() : Integers();
  const int64_t batch = call.input(first_scanned).extent(0);
  require(batch > 0 && (!call.has_input(0) || std::ssize(lengths) == batch),
          "it needs a length for each of at least one entry");
  std::vector stacks(call.output_count(), Stack(call));
  for (int64_t entry = 0; entry < batch; ++entry) {
    const int64_t used = lengths.empty() ? length : lengths[entry];
    LazyValues states;
    std::vector<Tensor> scanned;
    for (int i = 1; i < call.input_count(); ++i) {
      const Tensor x = ops::select(call.input(i), 0, entry);
      if (i < first_scanned) {
        states.emplace_back(x);
      } else {
        scanned.push_back(slice(x, 0, 0, used));
      }
    }
    for (int i = 0;
         const LazyValue& result : scan_rows(call, std::move(states), scanned, "directions")) {
      const Tensor& x = tensor_in(result);
      stacks[i].add(i + 1 < first_scanned ? x : ops::pad_axis(x, 0, 0, length - used, 0));
      ++i;
    }
  }
  LazyValues results;
  for (const Stack& stack : stacks) results.emplace_back(stack.finish());
  return results;
}

LazyValues scan(const Call& call) {
  call.run_each_time();
  const int first_state = call.version() < 9 ? 1 : 0;
  const int64_t scanned_count = call.attribute<int64_t>("num_scan_inputs");
  if (scanned_count < 1 || scanned_count > call.input_count() - first_state) {
    fail(ErrorCode::invalid_model, "it cannot scan {} of its {} inputs", scanned_count,
         call.input_count());
  }
  const int first_scanned = call.input_count() - static_cast<int>(scanned_count);
  if (call.version() < 9) return scan_batch(call, first_scanned);

  std::vector<Tensor> scanned;
  for (int i = first_scanned; i < call.input_count(); ++i) {
    scanned.push_back(
        ops::move_axis(call.input(i), setting(call, "scan_input_axes", scanned.size()), 0));
  }
  LazyValues results =
      scan_rows(call, inputs_between(call, 0, first_scanned), scanned, "scan_input_directions");
  for (size_t i = 0; LazyValue& result : std::span(results).subspan(first_scanned)) {
    const Tensor& x = tensor_in(result);
    result = ops::move_axis(setting(call, "scan_output_directions", i) != 0 ? ops::flip(x, 0) : x,
                            0, setting(call, "scan_output_axes", i));
    ++i;
  }
  return results;
}

LazyValues map_sequences(const Call& call) {
  call.run_each_time();
  const Region& body = graph_of(call, "body");
  const LazyValues inputs = inputs_between(call, 0, call.input_count());
  const int64_t length = sequence_in(call.value(0)).size();
  std::vector<Sequence> results(call.output_count());
  for (int64_t position = 0; position < length; ++position) {
    LazyValues items = inputs;
    for (LazyValue& item : items) {
      const auto* sequence = std::get_if<Sequence>(&item);
      if (sequence == nullptr) continue;
      require(sequence->size() == length, "it maps sequences of lengths {} and {} together", length,
              sequence->size());
      item = Tensor(sequence->items()[position]);
    }
    for (size_t i = 0; const LazyValue& output : call.run_round(body, std::move(items))) {
      results[i] = results[i].appended(tensor_in(output));
      ++i;
    }
  }
  return {results.begin(), results.end()};
}

}  // namespace

Family control_operators() {
  return {
      {"If", branch},
      {"Loop", loop},
      {"Scan", scan},
      {"SequenceMap", map_sequences},
  };
}

}  // namespace tercel::onnx
