#include <algorithm>

#include "formats/pytorch/evaluation/aliases.h"
#include "formats/pytorch/evaluation/calls.h"
#include "formats/pytorch/evaluation/control.h"
#include "formats/pytorch/script/evaluator.h"
#include "formats/pytorch/script/nested.h"

namespace tercel::pytorch {

Object Evaluator::call_method(const Object& owner, std::string_view name, Objects arguments,
                              const Keywords& keywords) {
  const Aggregate* instance = if_aggregate(owner, Form::instance);
  if (instance == nullptr) {
    // The few methods of tensors that are written as such, as `tolist` is.
    arguments.insert(arguments.begin(), owner);
    return call(machine_, name, arguments, keywords);
  }
  const Function* method = code_.find_method(instance->type, name);
  if (method == nullptr)
    fail(ErrorCode::unsupported, "Tercel lacks the method {:?} of {:?}", name, instance->type);
  arguments.insert(arguments.begin(), owner);
  const auto path = paths_.find(instance);
  return invoke(*method, arguments, keywords,
                path != paths_.end() ? path->second
                : frame_ != nullptr  ? frame_->place
                                     : "");
}

Object Evaluator::evaluate_alone(const Expression& expression) {
  Frame empty{heap_.now()};
  const Override in_it(frame_, &empty);
  return evaluate(expression);
}

Object Evaluator::invoke(const Function& function, const Objects& arguments,
                         const Keywords& keywords, std::string place) {
  if (arguments.size() > function.parameters.size()) {
    fail(ErrorCode::invalid_model, "a function of {} parameters gets {} arguments",
         function.parameters.size(), arguments.size());
  }
  Frame frame{heap_.now(), std::move(place)};
  const Override in_it(frame_, &frame);
  for (size_t i = 0; const auto& [name, type, fallback] : function.parameters) {
    const auto named = std::ranges::find(keywords, name, &Keywords::value_type::first);
    Object value = Absence::unset;
    if (i++ < arguments.size()) {
      value = arguments[i - 1];
    } else if (named != keywords.end() || fallback) {
      value = named != keywords.end() ? named->second : evaluate(*fallback);
    }
    frame.variables[name] = heap_.cell(value);
  }
  return run(function.body);
}

Object Evaluator::run(const std::vector<Statement>& statements) {
  const auto deeper = one_deeper(depth_);
  for (const Statement& statement : statements) {
    if (statement.kind == Statement::Kind::give) return evaluate(statement.value);
    run(statement);
  }
  return {};
}

void Evaluator::run(const Statement& statement) {
  const Object value =
      statement.kind == Statement::Kind::repeat ? None() : evaluate(statement.value);
  const auto body = [&] { return run(statement.body); };
  switch (statement.kind) {
    case Statement::Kind::assign: assign(statement.target, value); break;
    case Statement::Kind::branch:
      branch(machine_, value, body, [&] { return run(statement.otherwise); });
      break;
    case Statement::Kind::repeat:
      loop(machine_, [&] { return evaluate(statement.value); }, body);
      break;
    case Statement::Kind::count:
      count_up(machine_, value, [&](const Object& position) {
        assign(statement.target, position);
        body();
      });
      break;
    case Statement::Kind::with: {
      const Object entered = call_method(value, "__enter__", {});
      if (statement.target.kind == Expression::Kind::name) assign(statement.target, entered);
      body();
      call_method(value, "__exit__", Objects(3));
      break;
    }
    default: break;
  }
}

void Evaluator::assign(const Expression& target, const Object& value) {
  if (target.kind == Expression::Kind::name) {
    Cell*& variable = frame_->variables[target.name];
    if (variable == nullptr) {
      // It belongs to the whole function, even if a branch is the first to name it.
      variable = heap_.cell(Absence::unset);
      variable->born = frame_->born;
    }
    heap_.write(variable, value);
  } else if (target.kind == Expression::Kind::tuple) {
    const auto deeper = one_deeper(depth_);
    const Objects items = unpack(machine_, value, target.parts.size());
    for (size_t i = 0; i < items.size(); ++i) assign(target.parts[i], items[i]);
  } else {
    const Aggregate* owner = target.kind == Expression::Kind::attribute
                                 ? if_aggregate(evaluate(target.parts[0]), Form::instance)
                                 : nullptr;
    const Object* field = owner != nullptr ? owner->find(target.name) : nullptr;
    if (field == nullptr || !std::holds_alternative<Cell*>(*field))
      fail(ErrorCode::invalid_model, "nothing can be assigned to {:?}", path_of(target));
    Cell* attribute = std::get<Cell*>(*field);
    replace(machine_, attribute, value);
    Cell*& flag = is_assigned_[attribute];
    if (flag == nullptr) (flag = heap_.cell(false))->born = attribute->born;
    heap_.write(flag, true);
  }
}

Aggregate* Evaluator::new_instance(std::string_view type) {
  const Scope* declared = code_.find_class(type);
  if (declared == nullptr) fail(ErrorCode::unsupported, "Tercel lacks the class {:?}", type);
  Aggregate instance{.form = Form::instance, .type = type};
  for (const Parameter& field : declared->fields) {
    instance.keys.emplace_back(field.name);
    instance.items.emplace_back(
        heap_.cell(field.fallback ? evaluate_alone(*field.fallback) : Absence::unset));
  }
  return heap_.aggregate(std::move(instance));
}

}  // namespace tercel::pytorch
