#include "formats/pytorch/evaluation/calls.h"

#include <algorithm>

#include "core/fail.h"
#include "formats/pytorch/evaluation/aliases.h"
#include "formats/pytorch/evaluation/builtins.h"
#include "program/custom_operator.h"
#include "reference/reference.h"

namespace tercel::pytorch {
namespace {

bool is_tensor(const Object& object) { return type_of(object) == Type::tensor; }

Cell* cell_of(const Object& object) {
  if (const auto* cell = std::get_if<Cell*>(&object)) return *cell;
  refuse(object, "a tensor");
}

Object known_number(const Operation& operation) {
  const Binding& binding = *operation.binding;
  const Array value =
      reference::evaluate(tensor_in(results_of(*binding.overload, Arguments(binding, nullptr))[0]));
  require(value.size() == 1, "{} gives no number", operation.name);
  if (value.dtype() == DType::boolean) return value.to_integers()[0] != 0;
  return is_float(value.dtype()) ? Object(value.to_doubles()[0]) : Object(value.to_integers()[0]);
}

/// Elementwise operators keep the layout of their operands, so only these are sure to be dense.
bool gives_contiguous(std::string_view name, const Match& match) {
  const auto is_dense = [](const Object& x) { return !is_tensor(x) || cell_of(x)->is_contiguous; };
  return is_among(name, {"contiguous", "linear", "matmul", "mm", "bmm", "addmm", "embedding"}) ||
         std::ranges::all_of(match.arguments, is_dense);
}

Cell* view_of(Machine& machine, const Match& match, const Operation& operation, Type type) {
  const Gives gives = match.overload->row.gives;
  Cell* result = machine.heap.cell(Symbol{machine.emit({operation})[0], type});
  const size_t copy = match.overload->position_of("copy");
  if (operation.name.ends_with("_copy") ||
      (copy < match.arguments.size() && match.arguments[copy] == Object(true))) {
    return result;
  }
  Cell* parent = cell_of(match.arguments[0]);
  result->is_contiguous = (gives == Gives::dense_view || gives == Gives::reshaped) &&
                          gives_contiguous(operation.name, match);
  // A view in another type is a copy, unless it only reads the bits anew.
  const bool is_certain = (gives != Gives::reshaped || parent->is_contiguous) &&
                          is_tensor(parent) && type != Type::complex &&
                          match.overload->row.parameters != "self, dtype:int";
  if (is_certain) {
    make_view(result, parent, operation);
  } else {
    may_alias(result, parent);
  }
  return result;
}

Object result_of(Machine& machine, std::string_view name, const Match& match) {
  const Operation operation = bind(machine, name, match);
  const auto symbol = [&](Type type) { return Symbol{machine.emit({operation})[0], type}; };
  const auto fresh = [&](Slot slot) {
    Cell* cell = machine.tensor(slot);
    cell->is_contiguous = gives_contiguous(name, match);
    return cell;
  };
  const auto holding_items = [&](Type type) {
    Cell* cell = machine.heap.cell(symbol(type));
    cell->is_contiguous = false;
    // Through a cell between the two, a list shares its tensors with another but is no alias of it.
    Cell* items = machine.tensor(std::get<Symbol>(cell->content).slot);
    for (const Object& argument : match.arguments) {
      may_alias(items, argument);
      may_alias_items(items, argument);
    }
    may_alias(cell, items);
    return cell;
  };
  const bool has_tensor = std::ranges::any_of(
      match.arguments, [](const Object& x) { return is_tensor(x) || type_of(x) == Type::tensors; });

  switch (const Gives gives = match.overload->row.gives) {
    case Gives::tensor_or_number:
      if (has_tensor) return fresh(symbol(Type::tensor).slot);
      [[fallthrough]];
    case Gives::number:
    case Gives::measure:
      return operation.operands.empty() ? known_number(operation) : symbol(Type::number);
    case Gives::tensor: return fresh(symbol(Type::tensor).slot);
    case Gives::complex: return machine.heap.cell(symbol(Type::complex));
    case Gives::complex_view: return view_of(machine, match, operation, Type::complex);
    case Gives::view:
    case Gives::dense_view:
    case Gives::reshaped:
      return view_of(machine, match, operation, match.by_parts ? Type::complex : Type::tensor);
    case Gives::views: return view_of(machine, match, operation, Type::tensors);
    case Gives::measures:
    case Gives::numbers: return machine.heap.cell(symbol(Type::numbers));
    case Gives::tensors: return holding_items(Type::tensors);
    case Gives::item:
      if (const Aggregate* list = if_aggregate(match.arguments[0]);
          list && !list->items.empty() && if_aggregate(list->items[0]))
        refuse(match.arguments[1], "the position in a list of lists");

      return has_tensor ? Object(holding_items(Type::tensor)) : symbol(Type::number);
    case Gives::list:
      return has_tensor ? holding_items(Type::tensors) : machine.heap.cell(symbol(Type::numbers));
    case Gives::check:
      machine.listing.block().checks.push_back(symbol(Type::number).slot);
      return {};
    default: {
      Objects items;
      for (const Slot slot : machine.emit({operation}, tuple_size(gives)))
        items.emplace_back(fresh(slot));
      return machine.heap.tuple(std::move(items));
    }
  }
}

Object result_in_place(Machine& machine, std::string_view name, const Match& match) {
  Cell* self = cell_of(match.arguments[0]);
  const Gives gives = match.overload->row.gives;
  const Operation operation = bind(machine, name, match);
  if (gives == Gives::tensor || gives == Gives::tensor_or_number) {
    overwrite(machine, self, machine.emit({operation, Mode::in_place})[0]);
    return self;
  }
  // Such as `unsqueeze_`, which changes the shape and no element.
  if (self->has_views || (gives != Gives::view && gives != Gives::dense_view))
    fail(ErrorCode::unsupported, "Tercel cannot apply {} to a tensor that has views", name);
  detach(machine, self);
  self->is_contiguous &= gives == Gives::dense_view;
  machine.heap.write(self, Symbol{machine.emit({operation})[0], Type::tensor});
  return self;
}

/// "add" for "add_", and "__and__" for "__iand__". Empty if it does not work in place.
std::string functional_name(std::string_view name) {
  if (name.starts_with("__i")) return "__" + std::string(name.substr(3));
  return std::string(name.ends_with('_') ? name.substr(0, name.size() - 1) : "");
}

/// A quantized layer has its weights and settings in one object, which is its second argument.
Objects with_unpacked_weights(Objects arguments) {
  const Aggregate* packed = arguments.size() > 1 ? if_aggregate(arguments[1]) : nullptr;
  if (packed != nullptr && packed->type.ends_with(".LinearPackedParamsBase") &&
      packed->items.size() == 1)
    packed = if_aggregate(packed->items[0]);
  if (packed != nullptr && packed->form == Form::tuple) {
    arguments.insert(arguments.erase(arguments.begin() + 1), packed->items.begin(),
                     packed->items.end());
  }
  return arguments;
}

/// A user's function gets the tensors as its inputs, and the other arguments by their positions.
Object call_custom(Machine& machine, std::string_view name, const CustomOperator& function,
                   const Objects& positional, const Keywords& keywords) {
  Keywords all = keywords;
  std::vector<Slot> operands;
  for (size_t i = 0; i < positional.size(); ++i) {
    if (is_tensor(positional[i])) {
      operands.push_back(std::get<Symbol>(current(machine, positional[i])).slot);
    } else if (!std::holds_alternative<None>(positional[i])) {
      all.emplace_back(machine.heap.text(std::to_string(i)), positional[i]);
    }
  }
  Cell* result = machine.tensor(machine.emit(steps::task, std::move(operands), 1)[0]);
  Step& step = machine.listing.block().lines.back().step;
  step.operation = name;
  for (const auto& [key, value] : all) {
    Attribute& attribute = step.attributes.emplace_back(key, 0).second;
    if (const auto* real = std::get_if<double>(&value)) {
      attribute = static_cast<float>(*real);
    } else if (const auto* text = std::get_if<std::string_view>(&value)) {
      attribute = std::string(*text);
    } else if (const Aggregate* list = if_aggregate(value)) {
      std::ranges::transform(list->items, std::back_inserter(attribute.emplace<Integers>()),
                             known_integer);
    } else {
      attribute = std::holds_alternative<bool>(value) ? int64_t{std::get<bool>(value)}
                                                      : known_integer(value);
    }
  }
  implement_with(step, function);
  return result;
}

}  // namespace

Object call_row(Machine& machine, std::string_view name, const Objects& positional,
                const Keywords& keywords) {
  std::optional<Match> found = match(name, positional, keywords);
  if (!found && name.ends_with("_copy"))
    found = match(name.substr(0, name.size() - 5), positional, keywords);
  if (found) {
    if (name.starts_with("as_strided") && !cell_of(found->arguments[0])->is_contiguous)
      fail(ErrorCode::unsupported, "Tercel lacks {} on a tensor that may not be contiguous", name);
    const Object result = result_of(machine, name, *found);
    machine.input_types.note(name, *found, result);
    return result;
  }
  if (!positional.empty() && is_tensor(positional[0])) {
    found = match(functional_name(name), positional, keywords);
    if (found) {
      machine.input_types.note(name, *found, {});
      return result_in_place(machine, name, *found);
    }
  }
  for (const Object& argument : positional) {
    if (if_holds<Unusable>(argument) != nullptr && !overloads_of(name).empty())
      refuse(argument, "");
  }
  const bool is_known = !overloads_of(name).empty();
  machine.missing.add(fmt::format("{}{}{}", name.find('.') == std::string_view::npos ? "aten." : "",
                                  name, is_known ? " with such arguments" : ""),
                      machine.place);
  return machine.tensor(machine.listing.new_slot());
}

Object call(Machine& machine, std::string_view name, const Objects& positional,
            const Keywords& keywords) {
  if (const auto custom = machine.options.operators.find(std::string(name));
      custom != machine.options.operators.end()) {
    return call_custom(machine, name, custom->second, positional, keywords);
  }
  if (const std::optional<Object> result = call_builtin(machine, name, positional)) return *result;
  if (name.starts_with("quantized."))
    return call_row(machine, name, with_unpacked_weights(positional), keywords);
  Object result = call_row(machine, name, positional, keywords);
  // The lengths of a split tell how many pieces it has.
  const Aggregate* lengths = positional.size() > 1 ? if_aggregate(positional[1]) : nullptr;
  if (lengths != nullptr && name.starts_with("split") && type_of(result) == Type::tensors)
    return machine.heap.list(unpack(machine, result, lengths->items.size()));
  return result;
}

Slot slot_of(Machine& machine, const Object& object) {
  if (const auto* symbol = std::get_if<Symbol>(&object)) return symbol->slot;
  if (if_aggregate(object) != nullptr)
    return std::get<Symbol>(contents_of(call_row(machine, "list", {object}))).slot;
  if (std::holds_alternative<Cell*>(object)) return slot_of(machine, current(machine, object));
  const Tensor value = machine.literal(object);
  return value ? machine.listing.add_constant(value) : machine.emit(steps::first_operand, {}, 1)[0];
}

Objects unpack(Machine& machine, const Object& object, size_t count) {
  if (const Aggregate* known = if_aggregate(object)) {
    require(known->items.size() == count, "it expects {} values, not {}", count,
            known->items.size());
    return known->items;
  }
  const std::optional<Type> type = type_of(object);
  if (!is_list(type.value_or(Type::none)) && machine.missing.empty()) refuse(object, "a list");
  if (if_holds<Symbol>(object) == nullptr) return Objects(count, object);
  Objects items;
  const Slot list = std::get<Symbol>(current(machine, object)).slot;
  for (const Slot slot : machine.emit(steps::unpack, {list}, count)) {
    items.push_back(type == Type::numbers ? Object(Symbol{slot, Type::number})
                                          : item_of(machine, object, std::ssize(items), slot));
  }
  return items;
}

}  // namespace tercel::pytorch
