#include "formats/pytorch/script/module.h"

#include <algorithm>

#include "core/text.h"
#include "formats/context.h"
#include "formats/pytorch/archive/pickle.h"
#include "formats/pytorch/evaluation/aliases.h"
#include "formats/pytorch/evaluation/calls.h"
#include "formats/pytorch/evaluation/outputs.h"
#include "formats/pytorch/script/inputs.h"

namespace tercel::pytorch {
namespace {

bool lists(const Scope& scope, std::string_view list, const Object& name) {
  const auto found = scope.constants.find(list);
  return found != scope.constants.end() &&
         std::ranges::count(found->second.parts, name, &Expression::value) > 0;
}

/// The tree of modules, before and after a call.
class Modules {
 public:
  Modules(Machine& machine, Evaluator& evaluator, Code& code)
      : machine_(machine), evaluator_(evaluator), code_(code) {}

  DType float_type() const { return float_type_.value_or(DType::f32); }

  void prepare(Aggregate* module, const std::string& path, int depth = 0) {
    check_nesting(depth);
    const Scope* declared = code_.find_class(module->type);
    if (declared == nullptr || !seen_.insert(module).second) return;
    evaluator_.name_module(module, path.empty() ? "forward" : path);
    if (declared->functions.contains("__setstate__")) restore(module);
    for (size_t i = 0; i < module->keys.size(); ++i) {
      const Object& key = module->keys[i];
      const std::string name = (path.empty() ? "" : path + ".") + printable(known_text(key));
      machine_.heap.spend(std::ssize(name) / 8 + std::ssize(module->keys) / 64);
      Cell* attribute = std::get<Cell*>(module->items[i]);
      const Object value = attribute->content;
      if (if_aggregate(value, Form::instance) != nullptr) {
        prepare(*if_holds<Aggregate*>(value), name, depth + 1);
        continue;
      }
      const auto* tensor = if_holds<Symbol>(value);
      if (tensor != nullptr && lists(*declared, "__parameters__", key))
        add_weight(tensor->slot, name);
      // A number that the model assigns to is a state, and so is not known at load.
      if (type_of(value) == Type::number &&
          std::ranges::count(declared->assigned, known_text(key)) > 0)
        attribute->content = Symbol{slot_of(machine_, value), Type::number};
      attributes_.push_back(
          {name, attribute, attribute->content, contents_of(attribute->content), slots_in(value)});
    }
  }

  void add_states() {
    for (const auto& [name, cell, value, held, items] : attributes_) {
      if (!evaluator_.has_seen_first_value(cell)) continue;
      const bool has_same_items = slots_in(held) == items;
      const Object& now = cell->content;
      if (now == value && contents_of(now) == held && has_same_items) continue;
      if (const auto* initial = std::get_if<Symbol>(&held);
          initial != nullptr && type_of(now) == initial->type) {
        if (states_.insert(initial->slot).second)
          machine_.listing.add_state(name, initial->slot, slot_of(machine_, now));
      } else if (!is_cached_setting(held, now) &&
                 (!has_same_items || !are_same_tensors(held, contents_of(now)))) {
        fail(ErrorCode::unsupported,
             "it keeps a state in {:?}, and Tercel can carry only tensors and numbers from run to "
             "run",
             name);
      }
    }
  }

 private:
  struct Attribute {
    std::string name;
    Cell* cell;
    Object value;
    Object held;
    std::vector<Slot> items;
  };

  void restore(Aggregate* module) {
    Aggregate saved = *module;
    for (Object& item : saved.items) item = contents_of(item);
    saved.form = Form::dict;
    const Object* only = saved.find(std::string_view("__state__"));
    const Object state =
        only != nullptr ? *only : machine_.heap.cell(machine_.heap.aggregate(saved));
    *module = *evaluator_.new_instance(module->type);
    evaluator_.call_method(module, "__setstate__", {state});
  }

  void add_weight(Slot slot, const std::string& name) {
    machine_.listing.name_weight(slot, name);
    const Tensor& weight = machine_.listing.constant_in(slot);
    if (!float_type_ && weight && is_float(weight.dtype())) float_type_ = weight.dtype();
  }

  std::vector<Slot> slots_in(const Object& container) const {
    std::vector<Slot> slots;
    const Aggregate* known = if_aggregate(container);
    if (known == nullptr) return slots;
    machine_.heap.spend(std::ssize(known->items));
    for (const Object& item : known->items) {
      if (const auto* symbol = if_holds<Symbol>(item)) slots.push_back(symbol->slot);
    }
    return slots;
  }

  /// Numbers that a model works out on its first run. Each run here works them out again.
  static bool is_cached_setting(const Object& before, const Object& after) {
    const Aggregate* instance = if_aggregate(after, Form::instance);
    const auto is_setting = [](const Object& field) {
      return type_of(contents_of(field)) == Type::number;
    };
    return before == Object() &&
           (instance != nullptr ? std::ranges::all_of(instance->items, is_setting)
                                : type_of(after) == Type::numbers);
  }

  /// Models convert their lists of tensors to the input's type and device, and keep the results.
  static bool are_same_tensors(const Object& before, const Object& after) {
    const auto is_converted = [](const Object& old, const Object& item) {
      const auto* cell = std::get_if<Cell*>(&item);
      return old == item ||
             (cell != nullptr && Object((*cell)->parent) == old && (*cell)->view->name == "to");
    };
    return if_aggregate(before) != nullptr && if_aggregate(after) != nullptr &&

           std::ranges::equal(if_aggregate(before)->items, if_aggregate(after)->items,
                              is_converted);
  }

  Machine& machine_;
  Evaluator& evaluator_;
  Code& code_;
  std::unordered_set<const Aggregate*> seen_;
  std::unordered_set<Slot> states_;
  std::vector<Attribute> attributes_;
  std::optional<DType> float_type_;
};

const Function& entry_point(Code& code, const Aggregate& module, std::string_view name) {
  const Scope* declared = code.find_class(module.type);
  if (declared == nullptr) fail(ErrorCode::invalid_model, "it lacks the code of {:?}", module.type);
  if (declared->constants.contains("__forward_hooks__") ||
      declared->constants.contains("__forward_pre_hooks__"))
    fail(ErrorCode::unsupported, "its outermost module has hooks; wrap it in another module");
  if (const Function* method = code.find_method(module.type, name)) return *method;
  std::string others;
  for (const auto& [other, function] : declared->functions)
    others += fmt::format("{}{:?}", others.empty() ? "" : ", ", other);
  fail(ErrorCode::unsupported, "it has no method {:?}; name one as the signature: {}", name,
       others);
}

}  // namespace

Program import_script(Zip& archive, const Source& source, const LoadOptions& options) {
  Machine machine(options, std::ssize(source.bytes()));
  Storages storages(machine, source);
  const auto read_pickle = [&](const std::string& name) {
    return unpickle(machine.heap, archive.read(name + ".pkl"), [&](StoredTensor stored) {
      stored.entry = name + "/" + stored.entry;
      return storages.load(archive, std::move(stored));
    });
  };
  std::string title;
  Program program = evaluated(machine, "PyTorch, TorchScript", [&] {
    Code code(machine.heap, archive);
    Evaluator evaluator(machine, code, known_aggregate(read_pickle("constants")).items);
    const Object root = read_pickle("data");
    if (if_aggregate(root, Form::instance) == nullptr) refuse(root, "a module");
    Aggregate* module = *if_holds<Aggregate*>(root);
    title = printable(module->type.substr(module->type.rfind('.') + 1));
    const std::string method = options.signature.empty() ? "forward" : options.signature;
    const Function& forward = entry_point(code, *module, method);

    Modules modules(machine, evaluator, code);
    modules.prepare(module, "");
    evaluator.start_afresh();
    Inputs inputs(machine, evaluator, code);
    add_outputs(machine,
                evaluator.call_method(module, method, inputs.arguments_of(forward, archive)));
    inputs.declare(modules.float_type());
    modules.add_states();
  });
  program.metadata = {.producer = "pytorch", .name = title};
  return program;
}

}  // namespace tercel::pytorch
