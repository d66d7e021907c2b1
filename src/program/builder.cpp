#include "program/builder.h"

#include <algorithm>
#include <ranges>

#include "core/fail.h"
#include "core/memory_budget.h"

namespace tercel {
namespace {

// Far past any exported model. A node takes about 2.6 kB to load and plan, so these take 5 GB.
constexpr size_t most_values = 2'000'000;

// What a step reads: its inputs, and then its captures.
size_t read_count(const Step& step) { return step.inputs.size() + step.captures.size(); }

Slot slot_read(const Step& step, size_t i) {
  return i < step.inputs.size() ? step.inputs[i] : step.captures[i - step.inputs.size()];
}

}  // namespace

ProgramBuilder::ProgramBuilder(std::string format) {
  program_.format = std::move(format);
  begin_region();
}

Slot ProgramBuilder::new_slot(std::string_view name) {
  if (definitions_.size() == most_values) {
    fail(ErrorCode::unsupported, "it has more than {} values, which is Tercel's limit",
         most_values);
  }
  definitions_.push_back({name});
  program_.constants.emplace_back();
  return static_cast<Slot>(definitions_.size()) - 1;
}

void ProgramBuilder::define(Slot slot, Origin origin) {
  Definition& definition = definitions_[slot];
  const bool gives_default = definition.origin == Origin::constant && origin == Origin::input;
  if (definition.origin != Origin::none && !gives_default) {
    fail(ErrorCode::invalid_model, "the value {:?} is defined twice", definition.name);
  }
  definition.origin = origin;
  definition.depth = open_regions_.size();
}

bool ProgramBuilder::is_defined_here(Slot slot) const {
  return slot != left_out && definitions_[slot].depth == open_regions_.size();
}

void ProgramBuilder::add_constant(Slot slot, Tensor value) {
  define(slot, Origin::constant);
  program_.constants[slot] = std::move(value);
}

void ProgramBuilder::add_weight(Slot slot) {
  // Two branches may each have a weight of one name.
  const std::string_view name = definitions_[slot].name;
  program_.weights.emplace_back(
      weight_names_.insert(name).second ? std::string(name) : fmt::format("{}#{}", name, slot),
      slot);
}

void ProgramBuilder::add_input(Slot slot, ValueInfo info) {
  const bool has_default = !is_absent(program_.constants[slot]);
  const bool is_inner = open_regions_.size() > 1;
  if (has_default && is_inner) return;  // nothing could replace the constant
  if (!is_inner && !info.declares_dtype)
    fail(ErrorCode::invalid_model, "input {:?} has no type", info.name);
  define(slot, Origin::input);
  Region& region = open_regions_.back();
  (has_default ? optional_inputs_ : region.inputs).push_back(slot);
  (has_default ? program_.optional_inputs : region.declared_inputs).push_back(std::move(info));
}

void ProgramBuilder::add_step(Step step) {
  charge_records(sizeof(Step) + (step.inputs.size() + step.outputs.size()) * sizeof(Definition));
  std::vector<Step>& steps = open_regions_.back().steps;
  if (steps.size() == most_values) {
    fail(ErrorCode::unsupported, "it has more than {} nodes, which is Tercel's limit", most_values);
  }
  for (const Slot slot : step.outputs) {
    if (slot == left_out) continue;
    define(slot, Origin::step);
    definitions_[slot].step = static_cast<int>(steps.size());
  }
  for (const auto& [name, attribute] : step.attributes) {
    const auto* body = std::get_if<Body>(&attribute);
    if (body != nullptr) std::ranges::copy((*body)->captures, std::back_inserter(step.captures));
  }
  steps.push_back(std::move(step));
}

void ProgramBuilder::add_output(Slot slot, ValueInfo info) {
  open_regions_.back().outputs.push_back(slot);
  open_regions_.back().declared_outputs.push_back(std::move(info));
}

void ProgramBuilder::begin_region() { open_regions_.emplace_back(); }

Body ProgramBuilder::end_region() { return std::make_shared<const Region>(take_region()); }

Program ProgramBuilder::finish() && {
  if (open_regions_.back().outputs.empty()) fail(ErrorCode::invalid_model, "it has no outputs");
  expect_all_defined();
  std::ranges::copy(optional_inputs_, std::back_inserter(open_regions_.back().inputs));
  std::erase_if(program_.weights,
                [&](const auto& weight) { return definitions_[weight.second].is_frozen; });
  program_.body = take_region();
  program_.inputs = std::move(program_.body.declared_inputs);
  program_.outputs = std::move(program_.body.declared_outputs);
  return std::move(program_);
}

Region ProgramBuilder::take_region() {
  Region region = std::move(open_regions_.back());
  put_in_order(region.steps);
  find_lifetimes(region);
  open_regions_.pop_back();
  return region;
}

void ProgramBuilder::expect_all_defined() const {
  const Region& body = open_regions_.front();
  for (const Step& step : body.steps) {
    for (size_t i = 0; i < read_count(step); ++i) {
      const Slot slot = slot_read(step, i);
      if (slot != left_out && definitions_[slot].origin == Origin::none) {
        fail(ErrorCode::invalid_model, "node {:?} ({}) reads {:?}, which nothing defines",
             step.name, step.operation, definitions_[slot].name);
      }
    }
  }
  for (const Slot slot : body.outputs) {
    if (definitions_[slot].origin == Origin::none) {
      fail(ErrorCode::invalid_model, "nothing defines the output {:?}", definitions_[slot].name);
    }
  }
}

// A depth-first search, which leaves steps that are in order as they are.
void ProgramBuilder::put_in_order(std::vector<Step>& steps) const {
  enum class Progress : uint8_t { unseen, on_path, placed };
  struct Visit {
    int step;
    size_t next_read;
  };
  std::vector<Progress> progress(steps.size());
  std::vector<Visit> path;
  const auto enter = [&](int step) {
    if (step < 0 || progress[step] == Progress::placed) return;
    if (progress[step] == Progress::on_path) {
      fail(ErrorCode::invalid_model, "node {:?} ({}) depends on its own result", steps[step].name,
           steps[step].operation);
    }
    progress[step] = Progress::on_path;
    path.push_back({step, 0});
  };

  std::vector<Step> ordered;
  ordered.reserve(steps.size());
  for (int root = 0; root < std::ssize(steps); ++root) {
    for (enter(root); !path.empty();) {
      Step& step = steps[path.back().step];
      if (const size_t read = path.back().next_read++; read < read_count(step)) {
        const Slot slot = slot_read(step, read);
        if (is_defined_here(slot)) enter(definitions_[slot].step);
      } else {
        progress[path.back().step] = Progress::placed;
        ordered.push_back(std::move(step));
        path.pop_back();
      }
    }
  }
  steps = std::move(ordered);
}

// Walks back from the outputs, so the first use that it meets of a value is the last.
void ProgramBuilder::find_lifetimes(Region& region) {
  const int number = ++regions_taken_;
  const auto is_needed = [&](Slot slot) {
    return slot != left_out && definitions_[slot].needed_in == number;
  };
  const auto need = [&](Slot slot, std::vector<Slot>& last_uses) {
    if (slot == left_out || is_needed(slot) || definitions_[slot].origin == Origin::constant)
      return;
    definitions_[slot].needed_in = number;
    (is_defined_here(slot) ? last_uses : region.captures).push_back(slot);
  };

  for (const Slot slot : region.outputs) need(slot, region.leftovers);
  for (Step& step : std::views::reverse(region.steps)) {
    step.live = std::ranges::any_of(step.outputs, is_needed);
    if (!step.live) continue;
    for (const Slot slot : step.outputs) need(slot, step.last_uses);
    for (size_t i = 0; i < read_count(step); ++i) need(slot_read(step, i), step.last_uses);
  }
  for (const Slot slot : region.inputs) need(slot, region.leftovers);
}

}  // namespace tercel
