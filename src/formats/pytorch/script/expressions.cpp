#include <algorithm>
#include <charconv>

#include "formats/pytorch/evaluation/calls.h"
#include "formats/pytorch/script/evaluator.h"
#include "formats/pytorch/script/nested.h"
#include "reference/reference.h"

namespace tercel::pytorch {
namespace {

using Kind = Expression::Kind;

/// As the table has it. Empty if the path is none of an operator.
std::string_view operator_name(std::string_view path) {
  if (path == "int") return "Int";
  if (path == "float") return "Float";
  if (path == "bool") return "Bool";
  if (path == "str" || path == "print") return path;
  for (const std::string_view prefix : {"torch.", "ops.aten.", "ops.prim.", "ops."}) {
    if (path.starts_with(prefix)) return path.substr(prefix.size());
  }
  return {};
}

bool is_arithmetic(std::string_view name) {
  if (name.ends_with('_')) name.remove_suffix(1);
  return is_among(name, {"add", "sub", "mul", "div", "floor_divide"});
}

/// The value of a constant int64 or float64 tensor without axes.
std::optional<Object> number_in(const Machine& machine, const Object& object) {
  if (type_of(object) != Type::tensor) return {};
  const Tensor& x = machine.listing.constant_in(if_holds<Symbol>(object)->slot);
  if (!x || x.rank() > 0) return {};
  if (x.dtype() == DType::i64) return reference::evaluate(x).to_integers()[0];
  if (x.dtype() == DType::f64) return reference::evaluate(x).to_doubles()[0];
  return {};
}

}  // namespace

Objects Evaluator::evaluate_all(std::span<const Expression> expressions) {
  Objects values;
  for (const Expression& expression : expressions) values.push_back(evaluate(expression));
  return values;
}

Object Evaluator::evaluate(const Expression& expression) {
  const auto deeper = one_deeper(depth_);
  heap_.spend(1);
  switch (expression.kind) {
    case Kind::literal: return expression.value;
    case Kind::name: {
      const auto variable = frame_->variables.find(expression.name);
      const bool is_set = variable != frame_->variables.end() &&
                          variable->second->content != Object(Absence::unset);
      return is_set ? variable->second->content : Name{expression.name};
    }
    case Kind::attribute: return attribute(evaluate(expression.parts[0]), expression.name);
    case Kind::subscript:
      return call_named("torch.__getitem__", evaluate_all(expression.parts), {});
    case Kind::call: return evaluate_call(expression);
    case Kind::tuple: return heap_.tuple(evaluate_all(expression.parts));
    case Kind::list: return heap_.list(evaluate_all(expression.parts));
    case Kind::dict: {
      const Objects parts = evaluate_all(expression.parts);
      Objects pairs;
      for (size_t i = 0; i < parts.size(); i += 2)
        pairs.emplace_back(heap_.tuple({parts[i], parts[i + 1]}));
      return call(machine_, "dict", {heap_.list(std::move(pairs))});
    }
    default: fail(ErrorCode::invalid_model, "the keyword {:?} is out of place", expression.name);
  }
}

Object Evaluator::attribute(const Object& owner, std::string_view name) {
  if (const auto* outer = std::get_if<Name>(&owner)) {
    if (outer->path == "CONSTANTS" && name.starts_with('c')) {
      size_t number = constants_.size();
      std::from_chars(name.data() + 1, name.data() + name.size(), number);
      if (number >= constants_.size())
        fail(ErrorCode::invalid_model, "there is no constant {:?}", name);
      return constants_[number];
    }
    const Scope* members =
        outer->path.starts_with("__torch__.") ? code_.find_class(outer->path) : nullptr;
    if (members != nullptr && members->constants.contains(name))
      return evaluate_alone(members->constants.at(name));
    return Name{heap_.text(fmt::format("{}.{}", outer->path, name))};
  }
  const Aggregate* aggregate = if_aggregate(owner);
  // A member of an enumeration is its value.
  if (aggregate == nullptr && name == "value") return owner;
  heap_.spend(std::ssize(known_aggregate(owner).keys) / 64);
  const Object* found = aggregate->find(name);
  if (found == nullptr)
    fail(ErrorCode::invalid_model, "{:?} has no attribute {:?}", aggregate->type, name);
  if (aggregate->form != Form::instance || !std::holds_alternative<Cell*>(*found)) return *found;
  const Cell* field = std::get<Cell*>(*found);
  const auto flag = is_assigned_.find(field);
  if (flag == is_assigned_.end() || flag->second->content != Object(true)) seen_.insert(field);
  return field->content;
}

Object Evaluator::evaluate_call(const Expression& expression) {
  const Expression& callee = expression.parts[0];
  const std::span given = std::span(expression.parts).subspan(1);
  if (callee.kind == Kind::name) {
    if (const std::optional<Object> result = special_form(callee.name, given)) return *result;
  }
  const bool has_owner = callee.kind == Kind::attribute;
  const Object owner = evaluate(has_owner ? callee.parts[0] : callee);
  Objects arguments;
  Keywords keywords;
  for (const Expression& argument : given) {
    if (argument.kind == Kind::keyword) {
      keywords.emplace_back(argument.name, evaluate(argument.parts[0]));
    } else {
      arguments.push_back(evaluate(argument));
    }
  }
  const auto* name = std::get_if<Name>(&owner);
  if (name == nullptr)
    return call_method(owner, has_owner ? callee.name : "forward", std::move(arguments), keywords);
  if (has_owner && callee.name == "__new__") return new_instance(name->path);
  return call_named(
      has_owner ? heap_.text(fmt::format("{}.{}", name->path, callee.name)) : name->path, arguments,
      keywords);
}

/// Those that take a type, which is no value.
std::optional<Object> Evaluator::special_form(std::string_view name,
                                              std::span<const Expression> arguments) {
  if (name == "uninitialized") return Absence::undefined;
  if (arguments.size() != 2) return {};
  if (name == "isinstance") return is_instance(evaluate(arguments[0]), arguments[1]);
  if (name == "getattr")
    return attribute(evaluate(arguments[0]), known_text(evaluate(arguments[1])));
  if (name != "annotate" && name != "unchecked_cast") return {};
  const Object value = evaluate(arguments[1]);
  const std::string_view type = arguments[0].head();
  if (name == "unchecked_cast" || type_of(value) != Type::tensor) return value;
  // A tensor in place of a number is converted.
  if (type == "int" || type == "float") return call_named(type, {value}, {});
  return type == "number" ? call_named("torch.item", {value}, {}) : value;
}

Object Evaluator::call_named(std::string_view path, const Objects& arguments,
                             const Keywords& keywords) {
  if (const std::string_view name = operator_name(path); !name.empty()) {
    machine_.place = frame_->place;
    Objects given = arguments;
    // A trace holds the 2 of `x * 2` as a constant tensor, which still promotes as a number does.
    if (given.size() > 1 && type_of(given[0]) == Type::tensor && is_arithmetic(name)) {
      const std::optional<Object> number = number_in(machine_, given[1]);
      if (number && std::ranges::count(constants_, given[1]) > 0) given[1] = *number;
    }
    const bool is_old = is_among(name, {"div", "div_"}) && code_.has_old_division();
    return call(machine_, is_old ? heap_.text("_old_" + std::string(name)) : name, given, keywords);
  }
  if (const auto* forked =
          path == "fork" && !arguments.empty() ? std::get_if<Name>(arguments.data()) : nullptr) {
    const auto deeper = one_deeper(depth_);
    return call_named(forked->path, {arguments.begin() + 1, arguments.end()}, keywords);
  }
  if (const Function* function = code_.find_function(path))
    return invoke(*function, arguments, keywords, frame_->place);
  const Scope* declared = code_.find_class(path);
  if (declared == nullptr || declared->base != "NamedTuple" ||
      declared->fields.size() != arguments.size())
    fail(ErrorCode::unsupported, "Tercel lacks the function {:?}", path);
  Aggregate tuple{.form = Form::tuple, .items = arguments, .type = path};
  for (const Parameter& field : declared->fields) tuple.keys.emplace_back(field.name);
  return heap_.aggregate(std::move(tuple));
}

Object Evaluator::is_instance(const Object& object, const Expression& type) {
  if (type.kind == Kind::tuple) {
    Object any = false;
    for (const Expression& part : type.parts)
      any = call(machine_, "__or__", {any, is_instance(object, part)});
    return any;
  }
  const std::string_view head = type.head();
  if (head == "NoneType") return call(machine_, "__is__", {object, None()});
  const Object is_present = call(machine_, "__isnot__", {object, None()});
  if (const Aggregate* aggregate = if_aggregate(object)) {
    constexpr auto forms = std::to_array<std::string_view>({"Tuple", "List", "Dict", ""});
    const bool is_of_form = head == forms.at(static_cast<size_t>(aggregate->form));
    if (!is_of_form) return path_of(type) == aggregate->type ? is_present : false;
    const bool tells_items = head == "List" && type.parts.size() == 2 && !aggregate->items.empty();
    return tells_items && is_instance(aggregate->items[0], type.parts[1]) == Object(false)
               ? false
               : is_present;
  }
  const bool holds = [&] {
    switch (type_of(object).value_or(Type::none)) {
      case Type::none: return false;
      case Type::text: return head == "str";
      case Type::numbers:
        return head == "List" && !type.parts.empty() && type.parts.back().head() != "Tensor";
      case Type::tensors:
        return head == "List" && !type.parts.empty() && type.parts.back().head() == "Tensor";
      case Type::number:
        if (head != "int" && head != "float" && head != "bool") return head == "number";
        if (std::holds_alternative<Symbol>(object)) refuse(object, "the type of a number");
        return head == (std::holds_alternative<bool>(object)     ? "bool"
                        : std::holds_alternative<double>(object) ? "float"
                                                                 : "int");
      default: return head == "Tensor";
    }
  }();
  return holds ? is_present : false;
}

}  // namespace tercel::pytorch
