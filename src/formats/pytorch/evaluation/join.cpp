#include "formats/pytorch/evaluation/join.h"

#include <algorithm>

#include "formats/context.h"
#include "formats/pytorch/evaluation/aliases.h"
#include "formats/pytorch/evaluation/calls.h"

namespace tercel::pytorch {
namespace {

constexpr Unusable too_different{"a way to hold a value that differs so much from path to path"};

bool is_undefined(const Object& object) { return object == Object(Absence::undefined); }
bool is_blank(const Object& object) { return is_undefined(object) || object == Object(); }

/// A path's writes and its block, for as long as this lives.
class Visit {
 public:
  Visit(Machine& machine, Path& path)
      : machine_(machine),
        path_(path),
        outer_block_(machine.listing.open(&path.block)),
        outer_journal_(machine.heap.open(&path.journal)) {
    path.journal.toggle();
  }
  Visit(const Visit&) = delete;
  Visit& operator=(const Visit&) = delete;
  ~Visit() {
    path_.journal.toggle();
    machine_.heap.open(outer_journal_);
    machine_.listing.open(outer_block_);
  }

 private:
  Machine& machine_;
  Path& path_;
  Block* outer_block_;
  Journal* outer_journal_;
};

}  // namespace

void Path::extend(Machine& machine, const std::function<void()>& work) {
  machine.heap.spend(1 + std::ssize(journal.entries) / 16);
  const Visit visit(machine, *this);
  work();
}

Object Join::contents(Cell* cell) {
  std::array<Object, 2> pair;
  for (const int side : {0, 1}) paths_[side]->extend(machine_, [&] { pair[side] = cell->content; });
  const Object result = objects(pair[0], pair[1]);
  if (const auto* list = std::get_if<Symbol>(&result);
      list != nullptr && list->type == Type::tensors) {
    for (const Object& items : pair) may_alias_items(cell, items);
  }
  return result;
}

Object Join::objects(const Object& a, const Object& b, int depth) {
  check_nesting(depth);
  machine_.heap.spend(1);
  const std::array pair{a, b};
  const Object result = [&]() -> Object {
    if (a == Object(Absence::unset) || b == Object(Absence::unset)) return Absence::unset;
    if (a == b) return a;
    for (const Object& each : pair) {
      if (std::holds_alternative<Unusable>(each)) return each;
    }
    if (std::holds_alternative<Cell*>(a) || std::holds_alternative<Cell*>(b))
      return cells(pair, depth);
    if (const std::optional<Object> alike = aggregates(pair, depth)) return *alike;
    const Object& other = is_undefined(a) ? b : a;
    if ((is_undefined(a) || is_undefined(b)) && !std::holds_alternative<Symbol>(other))
      return other;
    return symbol(pair);
  }();
  trail.push_back(static_cast<int>(result.index()));
  return result;
}

Object Join::cells(const std::array<Object, 2>& pair, int depth) {
  std::array<Object, 2> held;
  bool is_contiguous = true;
  for (const int side : {0, 1}) {
    const auto* cell = std::get_if<Cell*>(&pair[side]);
    if (cell == nullptr && !is_blank(pair[side])) return too_different;
    is_contiguous &= cell == nullptr || (*cell)->is_contiguous;
    paths_[side]->extend(machine_, [&] { held[side] = current(machine_, pair[side]); });
  }
  Cell* result = machine_.heap.cell(objects(held[0], held[1], depth + 1));
  result->is_contiguous = is_contiguous;
  for (const int side : {0, 1}) {
    may_alias(result, pair[side]);
    if (std::holds_alternative<Symbol>(result->content)) may_alias_items(result, held[side]);
  }
  return result;
}

std::optional<Object> Join::aggregates(const std::array<Object, 2>& pair, int depth) {
  const std::array known{if_aggregate(pair[0]), if_aggregate(pair[1])};
  const Aggregate* model = known[0] != nullptr ? known[0] : known[1];
  if (model == nullptr) return {};
  for (const int side : {0, 1}) {
    const Aggregate* each = known[side];
    const bool is_alike = each != nullptr && each->form == model->form &&
                          each->type == model->type && each->keys == model->keys &&
                          each->items.size() == model->items.size();
    if (!is_alike && !is_blank(pair[side])) return {};
  }
  const auto item = [&](int side, size_t i) {
    return known[side] != nullptr ? known[side]->items[i] : Absence::undefined;
  };
  const auto presence = [&](int side) {
    return known[side] != nullptr ? known[side]->is_present : Object(is_undefined(pair[side]));
  };
  Aggregate result = *model;
  for (size_t i = 0; i < result.items.size(); ++i)
    result.items[i] = objects(item(0, i), item(1, i), depth + 1);
  result.is_present = objects(presence(0), presence(1), depth + 1);
  return machine_.heap.aggregate(std::move(result));
}

Object Join::symbol(const std::array<Object, 2>& pair) {
  Symbol result{left_out, Type::none};
  for (const Object& each : pair) {
    const std::optional<Type> type = type_of(each);
    const Aggregate* list = if_aggregate(each);
    const auto is_flat = [](const Object& item) {
      return type_of(item) == Type::tensor || type_of(item) == Type::number;
    };
    if (!type ||
        (list != nullptr && (list->form != Form::list || list->is_present != Object(true) ||
                             !std::ranges::all_of(list->items, is_flat)))) {
      return too_different;
    }
    // An empty list goes with a list of either kind.
    if (result.type != Type::none && type != Type::none && type != result.type &&
        !(is_list(*type) && is_list(result.type))) {
      return too_different;
    }
    result.type = std::max(result.type, *type);
    const auto* symbol = std::get_if<Symbol>(&each);
    result.may_be_none |= each == Object() || (symbol != nullptr && symbol->may_be_none);
    result.in_doubt |= symbol != nullptr && symbol->in_doubt;
  }
  const std::array symbols{std::get_if<Symbol>(pair.data()), std::get_if<Symbol>(&pair[1])};
  const bool is_shared =
      symbols[0] != nullptr && symbols[1] != nullptr && symbols[0]->slot == symbols[1]->slot;
  trail.insert(trail.end(), {static_cast<int>(result.type), result.may_be_none ? 1 : 0,
                             result.in_doubt ? 1 : 0, is_shared ? 1 : 0});
  result.slot = is_shared ? symbols[0]->slot : results.emplace_back(machine_.listing.new_slot());
  for (int side = 0; side < 2 && !is_shared; ++side)
    paths_[side]->extend(machine_, [&] { sources[side].push_back(slot_of(machine_, pair[side])); });
  return result;
}

}  // namespace tercel::pytorch
