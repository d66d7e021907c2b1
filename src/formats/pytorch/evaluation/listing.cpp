#include "formats/pytorch/evaluation/listing.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "core/fail.h"
#include "formats/pytorch/evaluation/steps.h"

namespace tercel::pytorch {
namespace {

void add_reads(const Line& line, std::vector<Slot>& slots) {
  slots.insert(slots.end(), line.step.inputs.begin(), line.step.inputs.end());
  for (const Block& block : line.blocks) {
    slots.insert(slots.end(), block.outputs.begin(), block.outputs.end());
    for (const Line& inner : block.lines) add_reads(inner, slots);
  }
}

}  // namespace

Slot Listing::new_slot() {
  slots_.emplace_back();
  return static_cast<Slot>(slots_.size()) - 1;
}

Slot Listing::add_constant(Tensor value) {
  const Slot slot = new_slot();
  slots_.back().constant = std::move(value);
  return slot;
}

void Listing::name_weight(Slot slot, std::string name) {
  Definition& definition = slots_[slot];
  const Tensor& x = definition.constant;
  if (x && is_float(x.dtype()) && x.rank() > 0 && definition.weight_name.empty())
    definition.weight_name = std::move(name);
}

void Listing::add_output(Slot slot, ValueInfo info) {
  body_.outputs.push_back(slot);
  outputs_.push_back(std::move(info));
}

void Listing::add_state(std::string name, Slot initial, Slot next) {
  if (next == initial) return;
  if (!constant_in(initial))
    fail(ErrorCode::unsupported, "Tercel cannot keep {:?} as a state", name);
  states_.push_back({std::move(name), initial, next});
}

std::map<std::string, std::string> Listing::declare_states() {
  if (states_.empty()) return {};
  std::vector<std::vector<Slot>> reads(slots_.size() + body_.lines.size());
  // A line is a node between its results and all that it and its blocks read.
  for (size_t node = slots_.size(); const Line& line : body_.lines) {
    for (const Slot slot : line.step.outputs) reads[slot].push_back(static_cast<Slot>(node));
    add_reads(line, reads[node++]);
  }
  for (const State& state : states_) reads[state.initial].push_back(state.next);
  std::vector<bool> matters(reads.size());
  for (std::vector<Slot> pending = body_.outputs; !pending.empty();) {
    const Slot slot = pending.back();
    pending.pop_back();
    if (!matters[slot]) pending.insert(pending.end(), reads[slot].begin(), reads[slot].end());
    matters[slot] = true;
  }

  std::map<std::string, std::string> links;
  for (const auto& [name, initial, next] : states_) {
    if (!matters[initial]) continue;
    add_input(initial, {name, constant_in(initial).dtype()});
    add_output(next, {name + ".next", constant_in(initial).dtype()});
    links[name + ".next"] = name;
  }
  return links;
}

void Listing::prune_branches(Line& line) {
  const auto keep_needed = [&](std::vector<Slot>& slots) {
    std::vector<Slot> kept;
    for (size_t i = 0; i < slots.size(); ++i) {
      if (line.step.outputs[i] != left_out) kept.push_back(slots[i]);
    }
    slots = std::move(kept);
  };
  for (Block& branch : line.blocks) keep_needed(branch.outputs);
  keep_needed(line.step.outputs);
}

void Listing::prune(Block& block) {
  for (const Slot slot : block.outputs) slots_[slot].is_needed = true;
  for (Line& line : std::views::reverse(block.lines)) {
    Step& step = line.step;
    for (Slot& slot : step.outputs) {
      step.live |= slots_[slot].is_needed;
      if (!slots_[slot].is_needed) slot = left_out;
    }
    if (!step.live) continue;
    for (const Slot slot : step.inputs) {
      if (slot != left_out) slots_[slot].is_needed = true;
    }
    if (step.implementation == &steps::branch) prune_branches(line);
    for (Block& inner : line.blocks) prune(inner);
  }
  std::erase_if(block.lines, [](const Line& line) { return !line.step.live; });
}

void Listing::emit(Block& block, ProgramBuilder& builder) {
  for (auto& [step, blocks] : block.lines) {
    for (Block& inner : blocks) {
      builder.begin_region();
      for (const Slot slot : inner.inputs) builder.add_input(slot, {});
      emit(inner, builder);
      for (const Slot slot : inner.outputs) builder.add_output(slot, {});
      step.attributes.emplace_back(step.attributes.empty() ? "body" : "otherwise",
                                   builder.end_region());
    }
    builder.add_step(std::move(step));
  }
}

Program Listing::finish(std::string format) && {
  if (!body_.checks.empty() && !body_.outputs.empty()) {
    body_.checks.insert(body_.checks.begin(), body_.outputs[0]);
    body_.outputs[0] = new_slot();
    body_.lines.push_back({Step{
        outputs_[0].name, "checked", &steps::first_operand, 0, body_.checks, {body_.outputs[0]}}});
  }
  std::map<std::string, std::string> state = declare_states();
  prune(body_);
  for (const auto& [slot, info] : inputs_) slots_[slot].is_needed = true;

  ProgramBuilder builder(std::move(format));
  for (const Definition& definition : slots_) {
    const Slot slot = builder.new_slot(definition.weight_name);
    if (!definition.constant || !definition.is_needed) continue;
    builder.add_constant(slot, definition.constant);
    if (!definition.weight_name.empty()) builder.add_weight(slot);
  }
  std::set<std::string> names;
  for (auto& [slot, info] : inputs_) {
    if (!names.insert(info.name).second)
      fail(ErrorCode::invalid_model, "two inputs are named {:?}", info.name);
    builder.add_input(slot, std::move(info));
  }
  emit(body_, builder);
  names.clear();
  for (size_t i = 0; ValueInfo& info : outputs_) {
    if (!names.insert(info.name).second) info.name += fmt::format("#{}", i);
    builder.add_output(body_.outputs[i++], std::move(info));
  }
  Program program = std::move(builder).finish();
  program.state = std::move(state);
  return program;
}

}  // namespace tercel::pytorch
