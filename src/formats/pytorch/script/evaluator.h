#pragma once

#include <unordered_map>

#include "formats/pytorch/evaluation/binding.h"
#include "formats/pytorch/script/code.h"

namespace tercel::pytorch {

/// Evaluates TorchScript on a machine, which turns it into steps. All that it can call are the
/// archive's own functions and the table's operators.
class Evaluator {
 public:
  Evaluator(Machine& machine, Code& code, Objects constants)
      : machine_(machine), heap_(machine.heap), code_(code), constants_(std::move(constants)) {}

  /// Names the steps of a module's methods after its path, such as "layer1.0".
  void name_module(const Aggregate* module, std::string path) {
    paths_.emplace(module, std::move(path));
  }

  /// Forgets what has been read and assigned so far.
  void start_afresh() {
    is_assigned_.clear();
    seen_.clear();
  }

  Object call_method(const Object& owner, std::string_view name, Objects arguments,
                     const Keywords& keywords = {});
  /// Of a default or another constant.
  Object evaluate_alone(const Expression& expression);
  /// Whether the model may have read an attribute before it assigned to it.
  bool has_seen_first_value(const Cell* attribute) const { return seen_.contains(attribute); }
  /// With its attributes unset.
  Aggregate* new_instance(std::string_view type);

 private:
  struct Frame {
    int64_t born;
    std::string place;
    std::unordered_map<std::string_view, Cell*> variables;
  };

  Object invoke(const Function& function, const Objects& arguments, const Keywords& keywords,
                std::string place);
  Object run(const std::vector<Statement>& statements);
  void run(const Statement& statement);
  void assign(const Expression& target, const Object& value);

  Object evaluate(const Expression& expression);
  Objects evaluate_all(std::span<const Expression> expressions);
  Object attribute(const Object& owner, std::string_view name);
  Object evaluate_call(const Expression& expression);
  std::optional<Object> special_form(std::string_view name, std::span<const Expression> arguments);
  Object call_named(std::string_view path, const Objects& arguments, const Keywords& keywords);
  Object is_instance(const Object& object, const Expression& type);

  Machine& machine_;
  Heap& heap_;
  Code& code_;
  Objects constants_;
  std::unordered_map<const Aggregate*, std::string> paths_;
  /// For each attribute that the model assigns to, whether it has on the path so far.
  std::unordered_map<const Cell*, Cell*> is_assigned_;
  std::unordered_set<const Cell*> seen_;
  Frame* frame_ = nullptr;
  int depth_ = 0;
};

}  // namespace tercel::pytorch
