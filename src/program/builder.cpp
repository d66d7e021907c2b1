#include "program/builder.h"

#include <algorithm>
#include <ranges>

#include "core/fail.h"

namespace tercel {
namespace {

/// Walks back from the outputs, so the first use that it meets of a value is the last.
void find_lifetimes(Region& region, size_t slot_count) {
  std::vector<bool> needed(slot_count);
  for (const Slot slot : region.outputs) needed[slot] = true;
  const auto is_needed = [&](Slot slot) { return slot != left_out && needed[slot]; };

  for (Step& step : std::views::reverse(region.steps)) {
    step.live = std::ranges::any_of(step.outputs, is_needed);
    if (!step.live) continue;
    for (const std::vector<Slot>* slots : {&step.outputs, &step.inputs}) {
      for (const Slot slot : *slots) {
        if (slot == left_out || needed[slot]) continue;
        needed[slot] = true;
        step.last_uses.push_back(slot);
      }
    }
  }
}

}  // namespace

Slot ProgramBuilder::slot_named(std::string_view name) {
  const auto [entry, is_new] = slots_by_name_.try_emplace(name);
  if (is_new) {
    entry->second = unnamed_slot();
    definitions_.back().name = name;
  }
  return entry->second;
}

Slot ProgramBuilder::unnamed_slot() {
  definitions_.emplace_back();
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
}

void ProgramBuilder::add_constant(Slot slot, Tensor value) {
  define(slot, Origin::constant);
  program_.constants[slot] = std::move(value);
}

void ProgramBuilder::add_input(Slot slot, ValueInfo info) {
  define(slot, Origin::input);
  const bool optional = static_cast<bool>(program_.constants[slot]);
  (optional ? optional_inputs_ : program_.body.inputs).push_back(slot);
  (optional ? program_.optional_inputs : program_.inputs).push_back(std::move(info));
}

void ProgramBuilder::add_step(Step step) {
  for (const Slot slot : step.outputs) {
    if (slot == left_out) continue;
    define(slot, Origin::step);
    definitions_[slot].step = static_cast<int>(program_.body.steps.size());
  }
  program_.body.steps.push_back(std::move(step));
}

void ProgramBuilder::add_output(Slot slot, ValueInfo info) {
  program_.body.outputs.push_back(slot);
  program_.outputs.push_back(std::move(info));
}

Program ProgramBuilder::finish() && {
  Region& body = program_.body;
  if (body.outputs.empty()) fail(ErrorCode::invalid_model, "it has no outputs");
  expect_all_defined();
  body.inputs.insert(body.inputs.end(), optional_inputs_.begin(), optional_inputs_.end());
  body.steps = take_steps_in_order();
  find_lifetimes(body, definitions_.size());
  return std::move(program_);
}

void ProgramBuilder::expect_all_defined() const {
  for (const Step& step : program_.body.steps) {
    for (const Slot slot : step.inputs) {
      if (slot != left_out && definitions_[slot].origin == Origin::none) {
        fail(ErrorCode::invalid_model, "node {:?} ({}) reads {:?}, which nothing defines",
             step.name, step.operation, definitions_[slot].name);
      }
    }
  }
  for (const Slot slot : program_.body.outputs) {
    if (definitions_[slot].origin == Origin::none) {
      fail(ErrorCode::invalid_model, "nothing defines the output {:?}", definitions_[slot].name);
    }
  }
}

// A depth-first search, which leaves steps that are in order as they are.
std::vector<Step> ProgramBuilder::take_steps_in_order() {
  enum class Progress : uint8_t { unseen, on_path, placed };
  struct Visit {
    int step;
    size_t next_input;
  };
  std::vector<Step>& steps = program_.body.steps;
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
      if (const size_t input = path.back().next_input++; input < step.inputs.size()) {
        if (step.inputs[input] != left_out) enter(definitions_[step.inputs[input]].step);
      } else {
        progress[path.back().step] = Progress::placed;
        ordered.push_back(std::move(step));
        path.pop_back();
      }
    }
  }
  return ordered;
}

}  // namespace tercel
