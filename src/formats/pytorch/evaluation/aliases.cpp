#include "formats/pytorch/evaluation/aliases.h"

#include <algorithm>

namespace tercel::pytorch {
namespace {

// A read and a write both go along the whole chain.
constexpr int most_views_on_views = 32;

std::vector<Cell*> reachable(Machine& machine, std::vector<Cell*> cells,
                             std::vector<Cell*> Cell::* links) {
  std::unordered_set<const Cell*> seen(cells.begin(), cells.end());
  for (size_t i = 0; i < cells.size(); ++i) {
    machine.heap.spend(std::ssize(cells[i]->*links));
    for (Cell* next : cells[i]->*links) {
      if (seen.insert(next).second) cells.push_back(next);
    }
  }
  return cells;
}

std::vector<Cell*> possible_aliases(Machine& machine, Cell* cell) {
  if (cell->sources.empty() && cell->heirs.empty()) return {};
  std::vector<Cell*> all =
      reachable(machine, reachable(machine, {cell}, &Cell::sources), &Cell::heirs);
  std::erase(all, cell);
  return all;
}

Symbol symbol_in(const Object& object) {
  if (const auto* symbol = if_holds<Symbol>(object)) return *symbol;
  refuse(object, "a tensor");
}

Slot emit_for_view(Machine& machine, const Cell& cell, Mode mode, Slot parent, Slot last) {
  Task task{*cell.view, mode};
  task.operation.operands[0] = parent;
  task.operation.operands.push_back(last);
  return machine.emit(std::move(task))[0];
}

bool is_container(const Cell& cell) {
  const auto* symbol = std::get_if<Symbol>(&cell.content);
  return symbol == nullptr || (symbol->type != Type::tensor && symbol->type != Type::complex);
}

}  // namespace

Object current(Machine& machine, const Object& object) {
  const auto* held = if_holds<Symbol>(object);
  if (held == nullptr) return contents_of(object);
  Symbol symbol = *held;
  const auto* cell = std::get_if<Cell*>(&object);
  if (cell != nullptr && (*cell)->parent != nullptr) {
    const Slot parent = symbol_in(current(machine, (*cell)->parent)).slot;
    if (parent != std::exchange(symbol.made_from, left_out))
      symbol.slot = emit_for_view(machine, **cell, Mode::renew, parent, symbol.slot);
  }
  if (std::exchange(symbol.in_doubt, false))
    symbol.slot = machine.emit(steps::doubt, {symbol.slot}, 1)[0];
  return symbol;
}

void overwrite(Machine& machine, Cell* tensor, Slot value) {
  Symbol symbol{value, Type::tensor};
  if (tensor->parent != nullptr) {
    const Slot parent = symbol_in(current(machine, tensor->parent)).slot;
    symbol.made_from = emit_for_view(machine, *tensor, Mode::write_back, parent, value);
    overwrite(machine, tensor->parent, symbol.made_from);
  }
  machine.heap.write(tensor, symbol);
  for (Cell* other : possible_aliases(machine, tensor)) {
    const auto* held = std::get_if<Symbol>(&other->content);
    if (held == nullptr || held->in_doubt) continue;
    Symbol doubted = *held;
    doubted.in_doubt = true;
    machine.heap.write(other, doubted);
  }
}

void replace(Machine& machine, Cell* container, Object content) {
  detach(machine, container);
  machine.heap.write(container, content);
  // A list is linked to its tensors too, and through those to lists that it is no alias of.
  std::vector<Cell*> aliases{container};
  for (const auto links : {&Cell::sources, &Cell::heirs}) {
    for (size_t i = 0; i < aliases.size(); ++i) {
      machine.heap.spend(std::ssize(aliases[i]->*links) * std::ssize(aliases) / 8);
      for (Cell* other : aliases[i]->*links) {
        if (is_container(*other) && std::ranges::count(aliases, other) == 0)
          aliases.push_back(other);
      }
    }
  }
  for (Cell* other : std::span(aliases).subspan(1))
    machine.heap.write(other, Unusable{"a way to change a list that a branch has chosen"});
}

void make_view(Cell* cell, Cell* parent, Operation operation) {
  if (parent->depth == most_views_on_views) {
    may_alias(cell, parent);
    return;
  }
  std::get<Symbol>(cell->content).made_from = operation.operands[0];
  cell->parent = parent;
  cell->depth = parent->depth + 1;
  cell->view = std::make_shared<const Operation>(std::move(operation));
  parent->has_views = true;
}

Cell* item_of(Machine& machine, const Object& list, int64_t position, Slot slot) {
  Cell* item = machine.tensor(slot);
  item->is_contiguous = false;
  const auto* views = std::get_if<Cell*>(&list);
  if (views == nullptr || (*views)->parent == nullptr) {
    may_alias(item, list);
    return item;
  }
  Operation operation = *(*views)->view;
  operation.item = position;
  make_view(item, (*views)->parent, std::move(operation));
  return item;
}

void may_alias(Cell* heir, const Object& source) {
  const auto* cell = std::get_if<Cell*>(&source);
  if (cell == nullptr || root_of(*cell) == heir) return;
  heir->sources.push_back(root_of(*cell));
  root_of(*cell)->heirs.push_back(heir);
}

void may_alias_items(Cell* heir, const Object& list) {
  if (const Aggregate* known = if_aggregate(list, Form::list)) {
    for (const Object& item : known->items) may_alias(heir, item);
  }
}

void detach(Machine& machine, Cell* cell) {
  if (cell->parent == nullptr) return;
  machine.heap.write(cell, current(machine, cell));
  may_alias(cell, std::exchange(cell->parent, nullptr));
}

Cell* root_of(Cell* cell) {
  while (cell->parent != nullptr) cell = cell->parent;
  return cell;
}

}  // namespace tercel::pytorch
