#include "formats/pytorch/script/inputs.h"

#include "core/text.h"
#include "formats/context.h"
#include "formats/pytorch/archive/element_types.h"
#include "formats/pytorch/archive/pickle.h"
#include "formats/pytorch/evaluation/calls.h"
#include "tercel/functions.h"

namespace tercel::pytorch {

// A tensor in an example is its position among `examples_`.
Objects Inputs::examples_in(Zip& archive) {
  if (!archive.has("traced_inputs.pkl")) return {};
  const Object methods =
      unpickle(machine_.heap, archive.read("traced_inputs.pkl"), [&](StoredTensor x) {
        examples_.push_back(std::move(x));
        return Symbol{static_cast<Slot>(examples_.size()) - 1, Type::tensor};
      });
  const Object* forward = known_aggregate(methods).find(std::string_view("forward"));
  return forward != nullptr ? known_aggregate(*forward).items : Objects();
}

Objects Inputs::arguments_of(const Function& forward, Zip& archive) {
  Objects examples = examples_in(archive);
  // A module that was traced on keywords has one dict for an example.
  const Aggregate* by_name = examples.size() == 1 ? if_aggregate(examples[0], Form::dict) : nullptr;
  examples.resize(forward.parameters.size());
  Objects arguments;
  for (size_t i = 1; i < forward.parameters.size(); ++i) {
    const auto& [name, type, fallback] = forward.parameters[i];
    const Object* named =
        by_name != nullptr && type.head() != "Dict" ? by_name->find(name) : nullptr;
    arguments.push_back(argument(type, printable(name), named != nullptr ? *named : examples[i - 1],
                                 fallback ? evaluator_.evaluate_alone(*fallback) : Absence::unset));
  }
  return arguments;
}

Object Inputs::tensor(const std::string& name, const Object& example, bool is_list) {
  Input input{machine_.listing.new_slot(),
              {.name = name, .kind = is_list ? ValueKind::sequence : ValueKind::tensor}};
  Cell* cell = machine_.heap.cell(Symbol{input.slot, is_list ? Type::tensors : Type::tensor});
  if (const auto* position = std::get_if<Symbol>(&example)) {
    const StoredTensor& traced = examples_[position->slot];
    if (is_complex_code(traced.type_code))
      fail(ErrorCode::unsupported, "its input {:?} is complex", name);
    input.info.dtype = dtype_from_code(traced.type_code);
    input.info.shape.emplace(traced.shape.size());
  } else {
    input.untyped = cell;
  }
  inputs_.push_back(std::move(input));
  return cell;
}

Object Inputs::items(Aggregate result, const std::vector<const Expression*>& types,
                     const std::string& name, const Object& example, int depth) {
  const Aggregate* examples = if_aggregate(example);
  for (size_t i = 0; i < types.size(); ++i) {
    const std::string inner = result.keys.empty() ? fmt::format("{}_{}", name, i)
                                                  : name + "." + printable(to_text(result.keys[i]));
    const bool has_example = examples != nullptr && i < examples->items.size();
    result.items.push_back(argument(*types[i], inner, has_example ? examples->items[i] : None(),
                                    Absence::unset, depth + 1));
  }
  Aggregate* made = machine_.heap.aggregate(std::move(result));
  return made->form == Form::tuple ? Object(made) : machine_.heap.cell(made);
}

Object Inputs::argument(const Expression& type, const std::string& name, const Object& example,
                        const Object& fallback, int depth) {
  check_nesting(depth);
  machine_.heap.spend(16 + std::ssize(name) / 8);
  const std::string_view head = type.head();
  const bool has_items = type.parts.size() > 1;
  if (head == "Tensor") return tensor(name, example, false);
  if (head == "int" || head == "float" || head == "bool") {
    const DType dtype = head == "int" ? DType::i64 : head == "float" ? DType::f64 : DType::boolean;
    const bool has_default = type_of(fallback) == Type::number;
    const Slot slot = has_default
                          ? machine_.listing.add_constant(cast(machine_.literal(fallback), dtype))
                          : machine_.listing.new_slot();
    inputs_.push_back({slot, {name, dtype, std::vector<Dimension>()}});
    return Symbol{slot, Type::number};
  }

  std::vector<const Expression*> types;
  if (head == "Optional" && has_items) {
    const std::string_view inner = type.parts[1].head();
    if (inner == "Tensor" || inner == "int" || inner == "float" || inner == "bool") {
      Object value = argument(type.parts[1], name, example, fallback, depth + 1);
      if (machine_.listing.constant_in(inputs_.back().slot) || example != Object()) return value;
      inputs_.back().info.may_be_absent = true;
      auto* cell = std::get_if<Cell*>(&value);
      std::get<Symbol>(cell != nullptr ? (*cell)->content : value).may_be_none = true;
      return value;
    }
    if (inner == "Tuple") return optional_tuple(type.parts[1], name, depth);
  } else if (head == "Tuple") {
    for (size_t i = 1; i < type.parts.size(); ++i) types.push_back(&type.parts[i]);
    return items({Form::tuple}, types, name, example, depth);
  } else if (const Aggregate* given = if_aggregate(example); given && has_items) {
    types.resize(given->items.size(), &type.parts.back());
    return items({.form = given->form, .keys = given->keys}, types, name, example, depth);
  } else if (head == "List" && has_items && type.parts[1].head() == "Tensor") {
    return tensor(name, None(), true);
  } else if (const Scope* declared = code_.find_class(path_of(type));
             declared && declared->base == "NamedTuple") {
    Aggregate tuple{.form = Form::tuple, .type = machine_.heap.text(path_of(type))};
    for (const Parameter& field : declared->fields) {
      tuple.keys.emplace_back(field.name);
      types.push_back(&field.type);
    }
    return items(std::move(tuple), types, name, example, depth);
  }
  if (fallback != Object(Absence::unset)) return fallback;
  fail(ErrorCode::unsupported, "its input {:?} is of the type {:?}, which no run can be given",
       name, head);
}

// It is there if its first tensor is.
Object Inputs::optional_tuple(const Expression& type, const std::string& name, int depth) {
  const size_t first = inputs_.size();
  Aggregate tuple = known_aggregate(argument(type, name, None(), Absence::unset, depth + 1));
  for (Input& input : std::span(inputs_).subspan(first)) input.info.may_be_absent = true;
  if (first < inputs_.size()) {
    const Symbol leader{inputs_[first].slot, Type::tensor, true};
    tuple.is_present = call(machine_, "__isnot__", {machine_.heap.cell(leader), None()});
  }
  return machine_.heap.aggregate(std::move(tuple));
}

void Inputs::declare(DType usual) {
  for (auto& [slot, info, untyped] : inputs_) {
    if (untyped != nullptr) info.dtype = machine_.input_types.of(untyped).value_or(usual);
    machine_.listing.add_input(slot, std::move(info));
  }
}

}  // namespace tercel::pytorch
