#include "formats/pytorch/evaluation/control.h"

#include <algorithm>

#include "core/fail.h"
#include "formats/pytorch/evaluation/calls.h"
#include "formats/pytorch/evaluation/join.h"

namespace tercel::pytorch {
namespace {

// A loop over layers or a list is unrolled. One that only counts becomes a step past these.
constexpr int most_unrolled_rounds = 256;
constexpr int64_t most_work_to_unroll = 2'000'000;
// Each pass over a body makes more of its values symbols. Values that hand on to one another, as in
// a delay line, take a pass each.
constexpr int most_passes = 64;

Object truth_of(Machine& machine, const Object& object) {
  const bool is_number =
      std::holds_alternative<bool>(object) || std::holds_alternative<Symbol>(object);
  return is_number ? object : call(machine, "Bool", {object});
}

/// Gives the message, if the path ends in an exception. That is for a run that takes it to raise.
std::optional<std::string> follow(Machine& machine, Path& path, const std::function<void()>& work) {
  try {
    path.extend(machine, work);
    return {};
  } catch (Raised& raised) {
    return std::move(raised.message);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::bad_input) throw;
    return error.what();
  }
}

/// Goes on from the end of the path.
void adopt(Machine& machine, Path& path) {
  Block& block = machine.listing.block();
  std::ranges::move(path.block.lines, std::back_inserter(block.lines));
  std::ranges::copy(path.block.checks, std::back_inserter(block.checks));
  for (const auto& [cell, content] : path.journal.entries) machine.heap.write(cell, content);
}

void add_written_cells(const Path& path, std::vector<Cell*>& cells) {
  const std::unordered_set<const Cell*> known(cells.begin(), cells.end());
  for (const auto& [cell, content] : path.journal.entries) {
    if (!known.contains(cell)) cells.push_back(cell);
  }
}

/// A result that the path's checks come before.
Slot after_checks(Machine& machine, Path& path) {
  Slot slot = left_out;
  path.extend(machine, [&] {
    path.block.checks.insert(path.block.checks.begin(), slot_of(machine, true));
    slot = machine.emit(steps::first_operand, path.block.checks, 1)[0];
  });
  return slot;
}

void emit_with_results(Machine& machine, const Operator& implementation, std::vector<Slot> operands,
                       std::vector<Block> blocks, std::vector<Slot> results) {
  machine.emit(implementation, std::move(operands), 0, std::move(blocks));
  machine.listing.block().lines.back().step.outputs = std::move(results);
}

/// Tries the body on ever more general values, until those that it gives are no more general.
void emit_loop(Machine& machine, const Object& goes_on, const Evaluation& condition,
               const std::function<void()>& body) {
  const int64_t since = machine.heap.now();
  std::vector<Cell*> carried;
  Objects general;
  std::vector<Slot> inputs;
  std::optional<std::vector<int>> trail;
  for (int pass = 0; pass < most_passes; ++pass) {
    Path before{.journal = {since}};
    Path round{.journal = {since}};
    Slot again = left_out;
    const auto raised = follow(machine, round, [&] {
      for (size_t i = 0; i < general.size(); ++i) machine.heap.write(carried[i], general[i]);
      body();
      again = slot_of(machine, truth_of(machine, condition()));
    });
    if (raised) {
      check(machine, call(machine, "__not__", {goes_on}), *raised);
      return;
    }

    add_written_cells(round, carried);
    Join join(machine, before, round);
    general.clear();
    for (Cell* cell : carried) general.push_back(join.contents(cell));
    if (std::exchange(trail, join.trail) != join.trail) {
      inputs = join.results;
      continue;
    }

    adopt(machine, before);
    auto& [first, next] = join.sources;
    if (!round.block.checks.empty()) {
      first.push_back(slot_of(machine, true));
      inputs.push_back(machine.listing.new_slot());
      next.push_back(after_checks(machine, round));
      machine.listing.block().checks.push_back(
          join.results.emplace_back(machine.listing.new_slot()));
    }
    first.insert(first.begin(), slot_of(machine, goes_on));
    next.push_back(again);
    std::vector<Block> blocks;
    blocks.push_back({inputs, std::move(round.block.lines), next});
    emit_with_results(machine, steps::loop, first, std::move(blocks), join.results);
    for (size_t i = 0; i < carried.size(); ++i) machine.heap.write(carried[i], general[i]);
    return;
  }
  fail(ErrorCode::unsupported, "the values of a loop keep changing their form");
}

}  // namespace

Object branch(Machine& machine, const Object& condition, const Evaluation& yes,
              const Evaluation& no) {
  const Object truth = truth_of(machine, condition);
  if (const auto* known = std::get_if<bool>(&truth)) return *known ? yes() : no();

  const std::string place = machine.place;
  std::array<Path, 2> paths;
  for (Path& path : paths) path.journal.since = machine.heap.now();
  std::array<Object, 2> results;
  const std::array raised{follow(machine, paths[0], [&] { results[0] = yes(); }),
                          follow(machine, paths[1], [&] { results[1] = no(); })};
  machine.place = place;
  if (raised[0] && raised[1]) throw Raised{*raised[0]};
  if (raised[0] || raised[1]) {
    const int taken = raised[0] ? 1 : 0;
    check(machine, taken == 0 ? truth : call(machine, "__not__", {truth}), *raised[1 - taken]);
    adopt(machine, paths[taken]);
    return results[taken];
  }

  Join join(machine, paths[0], paths[1]);
  const Object result = join.objects(results[0], results[1]);
  std::vector<Cell*> cells;
  for (const Path& path : paths) add_written_cells(path, cells);
  Objects contents;
  for (Cell* cell : cells) contents.push_back(join.contents(cell));

  const bool has_checks = !paths[0].block.checks.empty() || !paths[1].block.checks.empty();
  if (has_checks)
    machine.listing.block().checks.push_back(join.results.emplace_back(machine.listing.new_slot()));
  std::vector<Block> blocks;
  for (const int side : {0, 1}) {
    if (has_checks) join.sources[side].push_back(after_checks(machine, paths[side]));
    blocks.push_back({{}, std::move(paths[side].block.lines), join.sources[side]});
  }
  emit_with_results(machine, steps::branch, {slot_of(machine, truth)}, std::move(blocks),
                    join.results);
  for (size_t i = 0; i < cells.size(); ++i) machine.heap.write(cells[i], contents[i]);
  return result;
}

void loop(Machine& machine, const Evaluation& condition, const std::function<void()>& body) {
  Object goes_on = truth_of(machine, condition());
  for (int round = 0; goes_on == Object(true) && round < most_unrolled_rounds &&
                      !machine.heap.has_spent(most_work_to_unroll);
       ++round) {
    body();
    goes_on = truth_of(machine, condition());
  }
  if (goes_on != Object(false)) emit_loop(machine, goes_on, condition, body);
}

void count_up(Machine& machine, const Object& count,
              const std::function<void(const Object&)>& body) {
  Cell* counter = machine.heap.cell(int64_t{0});
  const auto goes_on = [&] { return call(machine, "lt", {counter->content, count}); };
  const auto round = [&] {
    const Object position = counter->content;
    body(position);
    machine.heap.write(counter, call(machine, "add", {position, int64_t{1}}));
  };
  const auto* known = std::get_if<int64_t>(&count);
  const auto* symbol = std::get_if<Symbol>(&count);
  try {
    if (known != nullptr && *known > most_unrolled_rounds) {
      emit_loop(machine, true, goes_on, round);
    } else {
      loop(machine, goes_on, round);
    }
  } catch (const Error&) {
    if (symbol == nullptr || !machine.upper_bounds.contains(symbol->slot)) throw;
    // It zips a tensor with a list that only unrolling can index, so it has to reach that list's
    // end.
    const int64_t bound = machine.upper_bounds.at(symbol->slot);
    check(machine, call(machine, "eq", {count, bound}),
          fmt::format("Tercel runs this loop only for {} rounds", bound));
    count_up(machine, bound, body);
  }
}

void check(Machine& machine, const Object& condition, std::string message) {
  if (condition == Object(false)) throw Raised{std::move(message)};
  if (condition != Object(true))
    call(machine, "_assert", {condition, machine.heap.text(std::move(message))});
}

}  // namespace tercel::pytorch
