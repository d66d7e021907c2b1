// Works back from the outputs. A value gets its slot when something first asks for it, and its
// operation then waits in the region that it belongs to until that is the innermost open one.

#include "formats/tensorflow/lowering.h"

#include <deque>

#include "formats/context.h"
#include "formats/missing_operators.h"
#include "formats/tensorflow/attributes.h"
#include "formats/tensorflow/bundle.h"
#include "formats/tensorflow/fields.h"
#include "formats/tensorflow/operators/loops.h"
#include "formats/tensorflow/operators/table.h"
#include "formats/tensorflow/state.h"
#include "formats/tensorflow/tensors.h"
#include "program/builder.h"
#include "program/custom_operator.h"

namespace tercel::tensorflow {
namespace {

constexpr int64_t work_of_step = 32;

class Lowering {
 public:
  Lowering(Library& library, const Interface& interface, Source& source, const LoadOptions& options,
           std::string format)
      : interface_(interface),
        source_(source),
        options_(options),
        builder_(std::move(format)),
        scopes_(library, std::ssize(source.bytes())),
        state_(scopes_, interface.initializers, interface.nodes(library.main())) {}

  Program finish() && {
    Scope& main = scopes_.main();

    for (const auto& [port, info] : interface_.inputs)
      main.slots[port] = builder_.new_slot(info.name);
    regions_.emplace_back();
    for (const auto& [port, info] : interface_.outputs)
      builder_.add_output(slot_of({&main, port}), info);
    add_waiting_steps();
    missing_.expect_none();
    for (const auto& [port, info] : interface_.inputs) {
      const Place place{&main, port};
      if (place.operation().type == "PlaceholderWithDefault" &&
          place.input(0).operation().type == "Const")
        builder_.add_constant(main.slots[port], value_of_const(place.input(0).operation()));
      builder_.add_input(main.slots[port], info);
    }
    return std::move(builder_).finish();
  }

 private:
  struct Waiting {
    Place place;
    Step step;
  };

  Slot slot_of(Place place) {
    std::string_view variable;
    for (place = scopes_.origin(place);
         holds_state(place.operation()) && !place.scope->slots.contains(place.port);) {
      variable = place.operation().name;
      if (const Operation* writer = state_.writer_of(place.operation())) {
        fail(ErrorCode::unsupported,
             "node {:?} ({}) changes the variable {:?}, and Tercel keeps variables as they are "
             "saved",
             writer->name, writer->type, variable);
      }
      place = scopes_.origin(state_.initial_value(place.operation()));
    }
    const auto& [scope, port] = place;
    if (const auto known = scope->slots.find(port); known != scope->slots.end())
      return known->second;
    const Operation& operation = place.operation();
    if (is_any_of(operation.type, {"Const", "RestoreV2"})) return constant_slot(place, variable);

    Step*& step = scope->steps[port.node];
    if (step == nullptr) step = &regions_[scope->region].emplace_back(Waiting{place}).step;
    if (port.index >= std::ssize(step->outputs)) {
      scopes_.spend(port.index - std::ssize(step->outputs) + 1);
      step->outputs.resize(port.index + 1, left_out);
    }
    return scope->slots[port] = step->outputs[port.index] = builder_.new_slot(operation.name);
  }

  Slot constant_slot(const Place& place, std::string_view variable) {
    const Operation& operation = place.operation();
    const auto [entry, is_new] = constants_.try_emplace({&operation, place.port.index});
    if (!is_new) return entry->second;
    const std::string_view name = variable.empty() ? operation.name : variable;
    const Slot slot = entry->second = builder_.new_slot(name);
    const Tensor value = operation.type == "Const" ? value_of_const(operation) : restored(place);
    builder_.add_constant(slot, value);
    // In a frozen graph, nothing but their names tells the statistics from the weights.
    const bool is_weight =
        !variable.empty() || (interface_.initializers.empty() && value.rank() > 0);
    if (is_weight && is_float(value.dtype()) && name.find("moving_") == std::string_view::npos)
      builder_.add_weight(slot);
    return slot;
  }

  Tensor value_of_const(const Operation& operation) const {
    return reading("node", operation.name, [&] {
      return read_tensor(operation.attribute("value").message(field::attribute::tensor), source_);
    });
  }

  Tensor restored(const Place& place) {
    const Operation& names = scopes_.origin(place.input(1)).operation();
    auto [keys, is_new] = restored_names_.try_emplace(&names);
    if (is_new) {
      keys->second = names.attribute("value")
                         .message(field::attribute::tensor)
                         .texts(field::tensor::string_val);
    }
    if (place.port.index >= std::ssize(keys->second)) {
      fail(ErrorCode::invalid_model, "node {:?} does not name what it restores",
           place.operation().name);
    }
    if (!bundle_) bundle_.emplace(source_);
    return bundle_->tensor(keys->second[place.port.index]);
  }

  void add_waiting_steps() {
    std::deque<Waiting>& waiting = regions_.back();
    // NOLINTNEXTLINE(modernize-loop-convert): it grows
    for (size_t next = 0; next < waiting.size(); ++next)
      describe(waiting[next].place, waiting[next].step);
    // What was found last tends to run first.
    for (; !waiting.empty(); waiting.pop_back()) builder_.add_step(std::move(waiting.back().step));
    regions_.pop_back();
  }

  void describe(const Place& place, Step& step) {
    const Operation& operation = place.operation();
    scopes_.spend(work_of_step + std::ssize(operation.name) / 8);
    if (is_any_of(operation.type, {"Placeholder", "PlaceholderV2"})) {
      fail(ErrorCode::invalid_model,
           "its outputs need the placeholder {:?}, which is not one of its inputs", operation.name);
    }
    step.name = operation.name;
    step.operation = operation.type;
    step.implementation = find_operator(operation.type);
    const std::vector<const Piece*> pieces = scopes_.library().pieces(operation);
    if (is_loop(operation)) {
      describe_loop(place, *pieces[0], *pieces[1], step);
    } else if (!pieces.empty()) {
      describe_branches(place, pieces, step);
    } else {
      describe_plain(place, step);
    }
  }

  void describe_plain(const Place& place, Step& step) {
    const Operation& operation = place.operation();
    for (size_t i = 0; i < operation.inputs.size(); ++i)
      step.inputs.push_back(i == 0 && fills_table(operation) ? left_out : slot_of(place.input(i)));
    const auto custom = options_.operators.find(step.operation);
    if (step.implementation == nullptr && custom == options_.operators.end()) {
      missing_.add(operation.type, operation.name);
      return;
    }
    reading("node", operation.name, [&] {
      for (const auto& [key, value] : operation.attributes) {
        if (key.starts_with('_')) continue;
        scopes_.spend(4 + std::ssize(value.bytes()) + std::ssize(key) / 8);
        if (std::optional<Attribute> attribute = read_attribute(value, source_))
          step.attributes.emplace_back(key, *std::move(attribute));
      }
    });
    if (custom != options_.operators.end()) implement_with(step, custom->second);
  }

  int next_region() const { return static_cast<int>(regions_.size()); }

  Body region_of(std::span<const Slot> inputs, std::span<const Place> results) {
    builder_.begin_region();
    regions_.emplace_back();
    for (const Slot input : inputs) builder_.add_input(input, {});
    for (const Place& result : results) builder_.add_output(slot_of(result), {});
    add_waiting_steps();
    return builder_.end_region();
  }

  static std::vector<Place> results_of(const Piece& piece, Scope& scope) {
    std::vector<Place> results;
    results.reserve(piece.results.size());
    for (const Port result : piece.results) results.push_back({&scope, result});
    return results;
  }

  void describe_branches(const Place& place, std::span<const Piece* const> branches, Step& step) {
    step.inputs = {slot_of(place.input(0))};
    step.attributes.emplace_back("branch_count", std::ssize(branches));
    for (int number = 0; const Piece* branch : branches) {
      Scope& scope = scopes_.open_with_inputs(place, *branch, next_region(), 1);
      if (branch->function == nullptr) scope.predicate = place.operation().input(0);
      step.attributes.emplace_back(fmt::format("branch {}", number++),
                                   region_of({}, results_of(*branch, scope)));
    }
  }

  /// The scope of a loop's condition or body, with a slot for each variable.
  Scope& open_round(const Place& loop, const Piece& piece) {
    if (piece.parameters.size() != loop.operation().inputs.size()) {
      fail(ErrorCode::invalid_model, "node {:?} has {} variables, but its functions take {}",
           loop.operation().name, loop.operation().inputs.size(), piece.parameters.size());
    }
    Scope& scope = scopes_.open(loop, piece, next_region());
    for (const Port parameter : piece.parameters)
      scope.slots[parameter] = builder_.new_slot(Place{&scope, parameter}.operation().name);
    return scope;
  }

  /// A variable that never changes is read from around the loop, so that a weight stays a constant.
  Body round_of(const Place& loop, const Piece& piece, Scope& scope, const Integers& roles,
                std::span<const Place> results) {
    std::vector<Slot> inputs;
    for (size_t i = 0; i < roles.size(); ++i) {
      if (static_cast<Role>(roles[i]) == Role::fixed) {
        scope.slots.erase(piece.parameters[i]);
        scope.arguments[piece.parameters[i]] = loop.input(i);
      } else {
        inputs.push_back(scope.slots.at(piece.parameters[i]));
      }
    }
    return region_of(inputs, results);
  }

  void describe_loop(const Place& loop, const Piece& condition, const Piece& body, Step& step) {
    Scope& scope = open_round(loop, body);
    if (body.results.size() != body.parameters.size() || condition.results.size() != 1) {
      fail(ErrorCode::invalid_model, "the functions of node {:?} do not give what a loop needs",
           step.name);
    }
    Integers roles;
    std::vector<Place> results;
    for (size_t i = 0; i < body.results.size(); ++i) {
      step.inputs.push_back(body.hands_on(i) ? left_out : slot_of(loop.input(i)));
      const Place before{&scope, body.parameters[i]};
      const Place after = scopes_.origin({&scope, body.results[i]});
      Role role = after == before ? Role::fixed : Role::carried;
      if (sets_item(after.operation()) && scopes_.origin(after.input(0)) == before) {
        role = Role::written;
        results.insert(results.end(), {after.input(1), after.input(2)});
      } else if (role == Role::carried) {
        results.push_back(after);
      }
      roles.push_back(static_cast<int64_t>(role));
    }
    step.attributes.emplace_back("body", round_of(loop, body, scope, roles, results));
    Scope& test = open_round(loop, condition);
    step.attributes.emplace_back(
        "cond", round_of(loop, condition, test, roles, results_of(condition, test)));
    step.attributes.emplace_back("roles", std::move(roles));
  }

  static bool sets_item(const Operation& operation) {
    return is_any_of(operation.type, {"TensorListSetItem", "TensorArrayWriteV3"});
  }

  const Interface& interface_;
  Source& source_;
  const LoadOptions& options_;
  ProgramBuilder builder_;
  Scopes scopes_;
  State state_;
  MissingOperators missing_;
  std::optional<Bundle> bundle_;
  std::deque<std::deque<Waiting>> regions_;
  std::map<std::pair<const Operation*, int>, Slot> constants_;
  std::map<const Operation*, std::vector<std::string_view>> restored_names_;
};

}  // namespace

Program lower(Library& library, const Interface& interface, Source& source,
              const LoadOptions& options, std::string format) {
  return Lowering(library, interface, source, options, std::move(format)).finish();
}

}  // namespace tercel::tensorflow
