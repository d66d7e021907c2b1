#include "formats/pytorch/evaluation/type_hints.h"

#include "formats/pytorch/evaluation/binding.h"

namespace tercel::pytorch {

void TypeHints::add(const Object& tensor, DType dtype) {
  std::vector<const Cell*> pending;
  if (const auto* cell = std::get_if<Cell*>(&tensor)) pending.push_back(*cell);
  while (!pending.empty()) {
    const Cell* cell = pending.back();
    pending.pop_back();
    if (cell == nullptr || !types_.emplace(cell, dtype).second) continue;
    pending.insert(pending.end(), cell->sources.begin(), cell->sources.end());
    pending.push_back(cell->parent);
    if (origins_.contains(cell)) pending.push_back(origins_.at(cell));
  }
}

void TypeHints::note(std::string_view name, const Match& call, const Object& result) {
  for (size_t i = 0; i < call.arguments.size(); ++i) {
    const std::string_view parameter = call.overload->parameters[i].name;
    const Object& argument = call.arguments[i];
    if (is_among(parameter, {"mask", "condition"}) || name == "Bool") add(argument, DType::boolean);
    if (!is_among(parameter, {"index", "indices", "offsets", "lengths"}) && name != "Int") continue;
    const Aggregate* list = if_aggregate(argument);
    for (const Object& index : list != nullptr ? list->items : Objects{argument})
      add(index, DType::i64);
  }

  const Aggregate* results = if_aggregate(result, Form::tuple);
  const auto* first = std::get_if<Cell*>(results != nullptr ? results->items.data() : &result);
  const auto* self = call.arguments.empty() ? nullptr : std::get_if<Cell*>(call.arguments.data());
  const bool shifts =
      is_among(name, {"add", "sub"}) && std::holds_alternative<int64_t>(call.arguments[1]);
  const bool keeps_type = shifts || is_among(name, {"clone", "sort", "flip", "repeat", "pad",
                                                    "index_select", "bitwise_not"});
  if (first != nullptr && self != nullptr && keeps_type) origins_.emplace(*first, *self);
}

std::optional<DType> TypeHints::of(const Cell* input) const {
  const auto found = types_.find(input);
  return found != types_.end() ? std::optional(found->second) : std::nullopt;
}

}  // namespace tercel::pytorch
