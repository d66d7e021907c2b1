#include "runtime/executor.h"

#include <algorithm>
#include <unordered_map>

#include "core/fail.h"
#include "reference/reference.h"
#include "runtime/values.h"
#include "tercel/cancel.h"
#include "tercel/functions.h"

namespace tercel {
namespace {

/// Whether the reference is done with the graph before a plan for it would be made.
bool is_light(const Graph& graph) {
  constexpr int64_t most_elements_moved = 4096;
  constexpr int64_t cost_of_arithmetic = 64;  // in moves
  int64_t work = 0;
  for (const Tensor& x : graph.nodes()) {
    if (is<kind::Input, kind::Constant, kind::Reshape>(x)) continue;
    int64_t size = x.size();
    if (!is_view(x) && !is<kind::Concat, kind::Iota>(x)) {
      for (const Tensor& operand : inputs_of(x)) size = std::max(size, operand.size());
      size = std::min(size, most_elements_moved) * cost_of_arithmetic;
    }
    if (size > most_elements_moved - work) return false;
    work += size;
  }
  return true;
}

/// A slice of an array on a GPU, as a gather whose positions are an input. The reference cannot
/// take it there, and a loop that slices in each round would need a plan for each start.
Tensor for_any_start(const Tensor& x) {
  if (is<kind::Reshape>(x) && is<kind::Slice>(input_of(x))) {
    return reshape(for_any_start(input_of(x)), x.shape());
  }
  const auto* slice = as<kind::Slice>(x);
  const auto* whole = slice != nullptr ? as<kind::Input>(input_of(x)) : nullptr;
  if (whole == nullptr || !is_on_gpu(whole->value) || x.size() == 0) return x;
  const Array positions = Array::uninitialized(DType::i64, {x.extent(slice->axis)});
  for (int64_t next = slice->start; int64_t& position : positions.values<int64_t>()) {
    position = std::exchange(next, next + slice->step);
  }
  return take(input_of(x), data(positions), slice->axis);
}

bool needs_settling(const LazyValue& value) {
  if (const auto* tensor = std::get_if<Tensor>(&value)) return !is_settled(*tensor);
  if (const auto* sequence = std::get_if<Sequence>(&value)) return !sequence->is_settled();
  return !is_absent(value);
}

}  // namespace

/// One run. Between steps, all the values in its slots are settled.
class Executor::Run final : public Interpreter {
 public:
  Run(Executor& executor, Observer* observer)
      : Interpreter(executor.program_), executor_(executor), observer_(observer) {}

  /// They may share memory with the run, the inputs and one another.
  std::vector<Value> outputs_for(LazyValues inputs) {
    for (LazyValue& input : inputs) {
      settle(std::array{&input});
      if (gpu::Device* near = nearest_memory(executor_.home_)) upload(input, near);
    }
    std::vector<Value> outputs;
    outputs.reserve(program().outputs.size());
    for (const LazyValue& output : run(program().body, std::move(inputs))) {
      outputs.push_back(computed(output, [&](const Tensor& x) { return elements(x); }));
    }
    return outputs;
  }

 protected:
  void run_steps(const Region& region) override {
    for (size_t next = 0; next < region.steps.size();) {
      CancelScope::check();
      const std::shared_ptr<const Segment> segment = segment_at(region, next);
      if (segment->end() == next) {
        run_alone(region.steps[next++]);
        continue;
      }
      const size_t input_count = arrays_.size();
      segment->add_outputs(arrays_, executor_.home_);
      const std::span arrays(arrays_);
      if (segment->plan())
        run_plan(segment->plan(), arrays.first(input_count), arrays.subspan(input_count));
      segment->finish(arrays_, values());
      arrays_.clear();
      next = segment->end();
    }
  }

 private:
  /// Once, and not in each segment or round that reads it.
  static void upload(LazyValue& input, gpu::Device* device) {
    const auto* x = std::get_if<Tensor>(&input);
    const auto* leaf = x != nullptr ? as<kind::Input>(*x) : nullptr;
    if (leaf == nullptr || memory_for(device, x->dtype(), x->shape()) == nullptr) return;
    input = data(moved_to(device, leaf->value));
  }

  /// Leaves its inputs in `arrays_`.
  std::shared_ptr<const Segment> segment_at(const Region& region, size_t first) {
    const auto make = [&] {
      if (!tracer_) tracer_.emplace(program());
      // What changes from round to round would take a plan for each.
      const bool may_read = round_depth_ == 0;
      return std::make_shared<const Segment>(tracer_->trace(region, first, values(), may_read),
                                             executor_.evaluator_);
    };
    return executor_.segments_
        .find_fitting(Fingerprint{.low = reinterpret_cast<uintptr_t>(&region.steps[first])}, make,
                      [&](const Segment& segment) { return segment.departure(values(), arrays_); })
        .plan;
  }

  void run_alone(const Step& step) {
    const auto run = [&] {
      apply(step);
      std::vector<LazyValue*> results;
      for (const Slot slot : step.outputs) {
        if (slot != left_out && needs_settling(values()[slot])) results.push_back(&values()[slot]);
      }
      if (!results.empty()) settle(results);
    };
    if (observer_ == nullptr) {
      run();
    } else {
      observer_->run_step(step, arrays_in(step.inputs), [&] {
        run();
        return arrays_in(step.outputs);
      });
    }
    release(step.last_uses);
  }

  std::vector<Array> arrays_in(std::span<const Slot> slots) {
    std::vector<Array> arrays;
    for (const Slot slot : slots) {
      const auto* x = slot != left_out ? std::get_if<Tensor>(&values()[slot]) : nullptr;
      if (x != nullptr && !is_constant(*x)) arrays.push_back(elements(*x));
    }
    return arrays;
  }

  void run_plan(const std::shared_ptr<const Plan>& plan, std::span<const Array> inputs,
                std::span<const Array> outputs) {
    if (observer_ == nullptr) {
      plan->run(inputs, outputs, {});
    } else {
      observer_->run_plan(plan, inputs, outputs);
    }
  }

  Array read(const Tensor& x) override {
    Array array = elements(x);
    return is_on_gpu(array) ? array.on_host() : std::move(array);
  }

  /// Wherever they lie.
  Array elements(const Tensor& x) {
    require(static_cast<bool>(x), "an operand is missing");
    const Tensor& source = is<kind::Reshape>(x) ? input_of(x) : x;
    if (inputs_of(source).empty()) return reference::evaluate(source).reshaped(x.shape());
    return std::move(evaluate({x})[0]);
  }

  /// Computes what is lazy in these values, all at once.
  void settle(std::span<LazyValue* const> values) {
    std::vector<Tensor> lazy;
    for (const LazyValue* value : values) {
      if (!needs_settling(*value)) continue;
      with_tensors(*value,
                   [&](const Tensor& x) { return is_settled(x) ? x : lazy.emplace_back(x); });
    }
    if (lazy.empty()) return;
    std::vector<Array> arrays = evaluate(std::move(lazy));
    auto next = arrays.begin();
    const auto settled = [&](const Tensor& x) {
      return is_settled(x) ? x : data(std::move(*next++));
    };
    for (LazyValue* value : values) {
      if (needs_settling(*value)) *value = with_tensors(*value, settled);
    }
  }

  std::vector<Array> evaluate(std::vector<Tensor> tensors) {
    if (executor_.home_ != nullptr) std::ranges::transform(tensors, tensors.begin(), for_any_start);
    const Graph graph(std::move(tensors));
    const std::vector<Array> inputs = input_values(graph);
    if (is_light(graph) && std::ranges::none_of(inputs, is_on_gpu)) {
      return reference::evaluate(graph, inputs);
    }
    std::vector<Array> outputs;
    for (const Tensor& x : graph.outputs()) {
      gpu::Device* memory = memory_for(executor_.home_, x.dtype(), x.shape());
      outputs.push_back(array_on(memory, x.dtype(), x.shape()));
    }
    run_plan(executor_.evaluator_.plan_for(graph), inputs, outputs);
    return outputs;
  }

  // A weight that each round takes a slice of is read once, and not once for each slice.
  const LazyValue& operand(Slot slot) override {
    const LazyValue& held = value(slot);
    const auto* x = std::get_if<Tensor>(&held);
    if (round_depth_ == 0 || x == nullptr || !is_constant(*x)) return held;
    LazyValue& known = constants_read_[identity_of(*x)];
    if (is_absent(known)) {
      gpu::Device* memory = memory_for(nearest_memory(executor_.home_), x->dtype(), x->shape());
      known = data(moved_to(memory, elements(*x)));
    }
    return known;
  }

  LazyValues run_round(const Region& region, LazyValues inputs) override {
    // A plan holds for the very constants that enter it, and those may differ in each round.
    for (LazyValue& input : inputs) {
      const auto* x = std::get_if<Tensor>(&input);
      if (x != nullptr && !is<kind::Input>(*x)) input = data(elements(*x));
    }
    ++round_depth_;
    LazyValues outputs = run(region, std::move(inputs));
    --round_depth_;
    return outputs;
  }

  Tensor result(Array array) override {
    if (array.dtype() == DType::string) strings_.push_back(array);
    return data(std::move(array));
  }

  void run_each_time() override {}
  uint64_t draw() override { return executor_.draws_++; }
  int threads() const override { return executor_.threads_; }

  Executor& executor_;
  Observer* observer_;
  std::optional<Tracer> tracer_;
  int round_depth_ = 0;
  std::vector<Array> arrays_;
  std::unordered_map<Fingerprint, LazyValue> constants_read_;
  /// Plans move references to strings about, so every string lives as long as the run.
  std::vector<Array> strings_;
};

std::vector<Value> Executor::run(LazyValues inputs, Observer* observer) {
  Run run(*this, observer);
  std::vector<Value> outputs = run.outputs_for(std::move(inputs));
  for (Value& output : outputs) make_independent(output);
  return outputs;
}

}  // namespace tercel
