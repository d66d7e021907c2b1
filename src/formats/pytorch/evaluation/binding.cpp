#include "formats/pytorch/evaluation/binding.h"

#include <algorithm>

#include "formats/context.h"
#include "formats/pytorch/archive/element_types.h"
#include "formats/pytorch/evaluation/aliases.h"

namespace tercel::pytorch {
namespace {

/// Those that say where and how a tensor is stored, which is up to a backend.
bool is_ignored(std::string_view keyword) {
  return is_among(keyword, {"layout", "device", "pin_memory", "memory_format", "non_blocking",
                            "requires_grad", "output_size", "generator"});
}

bool fits(const Object& object, std::string_view wanted) {
  const std::optional<Type> type = type_of(object);
  if (wanted.empty()) return type != Type::complex;
  if (wanted == "any") return true;
  if (wanted == "bool") return std::holds_alternative<bool>(object);
  if (wanted == "True") return object == Object(true);
  if (wanted == "complex_type")
    return std::holds_alternative<int64_t>(object) && is_complex_code(std::get<int64_t>(object));
  switch (type.value_or(Type::none)) {
    case Type::none: return wanted == "None" && type;
    case Type::number: return wanted == "int";
    case Type::text: return wanted == "str";
    case Type::tensor: return wanted == "Tensor";
    case Type::complex: return wanted == "complex";
    default: return wanted == "list";
  }
}

std::optional<Match> match_one(const Overload& overload, const Objects& positional,
                               const Keywords& keywords) {
  if (positional.size() > overload.most_by_position) return {};
  Match match{&overload, positional};
  match.arguments.resize(overload.parameters.size());
  for (const auto& [keyword, value] : keywords) {
    const size_t position = overload.position_of(keyword);
    if (position < positional.size()) return {};
    if (position < match.arguments.size()) {
      match.arguments[position] = value;
    } else if (!is_ignored(keyword)) {
      return {};
    }
  }
  for (size_t i = 0; i < match.arguments.size(); ++i) {
    if (fits(match.arguments[i], overload.parameters[i].type)) continue;
    const Gives gives = overload.row.gives;
    const bool only_moves = gives >= Gives::view && gives <= Gives::reshaped &&
                            overload.position_of("dtype") == match.arguments.size();
    match.by_parts = i == 0 && only_moves && overload.parameters[0].type.empty();
    if (!match.by_parts) return {};
  }
  return match;
}

Argument argument_of(Machine& machine, const Object& object, bool is_read,
                     std::vector<Slot>& operands, int depth = 0) {
  check_nesting(depth);
  machine.heap.spend(2);
  const std::optional<Type> type = type_of(object, depth);
  if (!type) refuse(object, "a tensor, a number, a string or a list of those");
  if (if_holds<Symbol>(object) != nullptr) {
    operands.push_back(
        std::get<Symbol>(is_read ? current(machine, object) : contents_of(object)).slot);
    return {.type = *type, .operand = static_cast<int>(operands.size()) - 1};
  }
  const Aggregate* list = if_aggregate(object);
  if (list == nullptr) return {*type, machine.literal(object)};
  Argument argument{*type};
  if (const auto* presence = std::get_if<Symbol>(&list->is_present)) {
    argument.presence = static_cast<int>(operands.size());
    operands.push_back(presence->slot);
  }
  for (const Object& item : list->items) {
    if (type_of(item, depth + 1) == Type::complex) refuse(Unusable{"lists of complex tensors"}, "");
    argument.items.push_back(argument_of(machine, item, is_read, operands, depth + 1));
  }
  return argument;
}

}  // namespace

std::optional<Type> type_of(const Object& object, int depth) {
  if (const auto* symbol = if_holds<Symbol>(object)) return symbol->type;
  if (std::holds_alternative<None>(object) || object == Object(Absence::undefined))
    return Type::none;
  if (std::holds_alternative<std::string_view>(object)) return Type::text;
  if (std::holds_alternative<bool>(object) || std::holds_alternative<int64_t>(object) ||
      std::holds_alternative<double>(object)) {
    return Type::number;
  }
  const Aggregate* list = if_aggregate(object);
  if (list == nullptr || list->form > Form::list || depth > max_rank) return {};
  if (list->items.empty()) return Type::numbers;
  const std::optional<Type> first = type_of(list->items[0], depth + 1);
  if (!first || first == Type::text) return {};
  return first == Type::number || first == Type::numbers ? Type::numbers : Type::tensors;
}

std::optional<Match> match(std::string_view name, const Objects& positional,
                           const Keywords& keywords) {
  for (const Overload& overload : overloads_of(name)) {
    if (std::optional<Match> found = match_one(overload, positional, keywords)) return found;
  }
  return {};
}

Operation bind(Machine& machine, std::string_view name, const Match& match) {
  const Gives gives = match.overload->row.gives;
  Operation operation{.name = std::string(name), .by_parts = match.by_parts};
  Binding binding{match.overload};
  for (const Object& object : match.arguments) {
    const bool is_read = gives != Gives::measure && gives != Gives::measures;
    binding.arguments.push_back(argument_of(machine, object, is_read, operation.operands));
  }
  operation.binding = std::make_shared<const Binding>(std::move(binding));
  return operation;
}

}  // namespace tercel::pytorch
