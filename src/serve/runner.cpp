#include "serve/runner.h"

#include <algorithm>

#include "program/declarations.h"
#include "serve/preparation.h"
#include "serve/text.h"
#include "tercel/analysis.h"
#include "tercel/error.h"

namespace tercel::serve {
namespace {

// The way to a worker and back takes two wake-ups, of some 25 us each on an idle core. Past five
// times that, they matter less than the other connections that a run would hold up.
constexpr std::chrono::microseconds longest_tiny_run{250};

// Clients choose the shapes, so what is kept of them needs a bound.
constexpr size_t most_facts = 4096;

std::vector<Array> run_values(const Session& session, std::span<const Array> inputs) {
  std::vector<Value> values;
  for (const Array& input : inputs) values.push_back(input.has_value() ? input : Value());
  std::vector<Array> outputs;
  for (Value& value : session.run_values(values)) {
    if (auto* map = std::get_if<Map>(&value)) {
      outputs.push_back(std::move(map->values));
    } else {
      auto* array = std::get_if<Array>(&value);
      outputs.push_back(array != nullptr ? std::move(*array) : Array());
    }
  }
  return outputs;
}

}  // namespace

Runner::Runner(ModelInfo info)
    : ModelInfo(std::move(info)),
      narrow_(narrowed(session)),
      state_(carried_state(session.model())),
      takes_values_(!has_only_tensors(session.model())),
      may_be_tiny_(session.stats().device == "cpu" && state_.empty() && batching.largest == 1) {}

std::vector<Array> Runner::run(std::span<const Array> inputs, bool wide) const {
  const Session& chosen = wide ? session : narrow_;
  if (!state_.empty()) return run_with_state(chosen, inputs);
  if (takes_values_) return run_values(chosen, inputs);
  std::vector<Array> outputs(signature.outputs.size());
  chosen.run(inputs, outputs);
  return outputs;
}

// A session's state would carry one client's data to the next. So each request starts from the
// model's first state or from its own, and gets the next one back as an output.
std::vector<Array> Runner::run_with_state(const Session& chosen,
                                          std::span<const Array> inputs) const {
  const Session own = chosen.clone();
  std::vector<Array> outputs(signature.outputs.size());
  own.run(inputs, outputs);
  const NamedArrays next = own.state();
  for (size_t i = 0; i < outputs.size(); ++i) {
    const auto link = state_.find(signature.outputs[i].name);
    for (const auto& [input, array] : next) {
      if (link != state_.end() && link->second == input) outputs[i] = array.on_host();
    }
  }
  return outputs;
}

bool Runner::is_tiny(std::span<const Array> inputs) const {
  if (!may_be_tiny_) return false;
  const std::vector<Shape> shapes = plain_shapes(inputs);
  const std::scoped_lock lock(mutex_);
  const Facts& facts = facts_of(shapes);
  return facts.was_quick && facts.has_fixed_work == true;
}

void Runner::note_time(std::span<const Array> inputs, Clock::duration time) const {
  if (!may_be_tiny_) return;
  const std::vector<Shape> shapes = plain_shapes(inputs);
  if (shapes.empty()) return;
  std::unique_lock lock(mutex_);
  Facts& facts = facts_of(shapes);
  facts.was_quick = time < longest_tiny_run;
  if (!facts.was_quick || facts.has_fixed_work) return;
  lock.unlock();
  // If values steer the model, one quick run says nothing of the next.
  bool has_fixed_work = false;
  try {
    has_fixed_work = output_types(session.model(), shapes).has_value();
  } catch (const Error&) {
    has_fixed_work = false;
  }
  lock.lock();
  facts_of(shapes).has_fixed_work = has_fixed_work;
}

int64_t Runner::rows_to_batch(std::span<const Array> inputs) const {
  if (batching.largest == 1) return 0;
  const std::vector<Shape> shapes = plain_shapes(inputs);
  if (shapes.empty() || std::ranges::any_of(shapes, &Shape::empty)) return 0;
  const int64_t rows = shapes[0][0];
  return std::ranges::all_of(shapes, [&](const Shape& shape) { return shape[0] == rows; }) ? rows
                                                                                           : 0;
}

bool Runner::keeps_rows_apart(std::span<const Array> inputs, int64_t rows) const {
  if (rows == 1) return true;
  std::vector<Shape> shapes = plain_shapes(inputs);
  for (Shape& shape : shapes) shape[0] = rows;
  std::unique_lock lock(mutex_);
  if (const std::optional<bool> known = facts_of(shapes).keeps_rows_apart) return *known;
  lock.unlock();
  const std::optional<std::string> obstacle = obstacle_to_batching(session.model(), shapes);
  if (obstacle) {
    std::call_once(warned_, [&] {
      log_line(fmt::format("warning: {} is not batched for the shape {}: {}", in_quotes(name),
                           to_string(shapes[0]), *obstacle));
    });
  }
  lock.lock();
  facts_of(shapes).keeps_rows_apart = !obstacle;
  return !obstacle;
}

std::vector<Shape> Runner::plain_shapes(std::span<const Array> inputs) const {
  const size_t required = session.model().inputs().size();
  std::vector<Shape> shapes;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i].has_value() != (i < required) || inputs[i].dtype() == DType::string) return {};
    if (i < required) shapes.push_back(inputs[i].shape());
  }
  return shapes;
}

Runner::Facts& Runner::facts_of(std::span<const Shape> shapes) const {
  std::string key;
  for (const Shape& shape : shapes) {
    key += static_cast<char>(shape.size());
    key.append(reinterpret_cast<const char*>(shape.data()), shape.size() * sizeof(int64_t));
  }
  if (facts_.size() > most_facts) facts_.clear();
  return facts_[std::move(key)];
}

}  // namespace tercel::serve
