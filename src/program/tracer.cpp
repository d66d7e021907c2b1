#include "program/tracer.h"

#include <algorithm>

#include "core/fail.h"

namespace tercel {

Tracer::Piece Tracer::trace(const Region& region, size_t first, std::span<const LazyValue> slots,
                            bool may_read) {
  earlier_ = slots;
  may_read_ = may_read;
  size_t end = first;
  while (end < region.steps.size() && try_step(region.steps[end])) ++end;

  Piece piece{.end = end, .entries = std::move(entries_), .readings = std::move(readings_)};
  for (const Step& step : std::span(region.steps).subspan(first, end - first)) {
    for (const Slot slot : step.outputs) {
      if (slot != left_out && !is_absent(values()[slot]))
        piece.exits.push_back({slot, values()[slot]});
    }
    std::ranges::copy_if(step.last_uses, std::back_inserter(piece.released),
                         [&](Slot slot) { return states_[slot] != State::stored; });
  }
  forget();
  return piece;
}

bool Tracer::try_step(const Step& step) {
  if (!step.live) return true;
  const size_t entry_count = entries_.size();
  const size_t reading_count = readings_.size();
  try {
    apply(step);
  } catch (const NeedsRun&) {
    entries_.resize(entry_count);
    readings_.resize(reading_count);
    return false;
  }
  release(step.last_uses);
  return true;
}

void Tracer::forget() {
  release(seen_);
  for (const Slot slot : seen_) states_[slot] = State::unseen;
  seen_.clear();
  entries_.clear();
  readings_.clear();
  host_values_ = {};
}

const LazyValue& Tracer::value(Slot slot) {
  if (!earlier_.empty() && states_[slot] == State::unseen) enter(slot);
  return Interpreter::value(slot);
}

void Tracer::enter(Slot slot) {
  LazyValue value = earlier_[slot];
  if (is_absent(value) && !is_absent(program().constants[slot])) return;
  if (const auto* tensor = std::get_if<Tensor>(&value)) {
    // Two slots may hold one tensor now, and two in another run.
    if (const auto* input = as<kind::Input>(*tensor)) value = data(input->value);
  } else if (!is_absent(value)) {
    throw NeedsRun();  // or each length of a sequence would take a plan
  }
  entries_.push_back({slot, value});
  store(slot, std::move(value));
  states_[slot] = State::entered;
}

void Tracer::store(Slot slot, LazyValue value) {
  states_[slot] = State::stored;
  seen_.push_back(slot);
  Interpreter::store(slot, std::move(value));
}

Array Tracer::read(const Tensor& x) {
  require(static_cast<bool>(x), "an operand is missing");
  std::optional<Array> value = may_read_ || is_constant(x) ? host_values_.find(x) : std::nullopt;
  if (!value) throw NeedsRun();
  if (!is_constant(x)) readings_.push_back({x, *value});
  return *std::move(value);
}

}  // namespace tercel
