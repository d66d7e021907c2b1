#include "formats/tensorflow/scopes.h"

#include "formats/context.h"

namespace tercel::tensorflow {
namespace {

// A second or two, and a few hundred MiB.
constexpr int64_t least_work = 16'000'000;
constexpr int64_t work_of_scope = 32;

/// The scope that a Switch or an Enter takes its value from, or null if it belongs to no piece.
Scope* scope_before(const Place& gate) {
  const Operation& operation = gate.operation();
  for (const Scope* scope = gate.scope; scope->outer != nullptr; scope = scope->outer) {
    if (operation.type == "Switch" ? scope->predicate == operation.input(1) : !scope->predicate)
      return scope->outer;
  }
  return nullptr;
}

}  // namespace

Scopes::Scopes(Library& library, int64_t model_bytes)
    : library_(library), work_left_(least_work + 2 * model_bytes) {
  scopes_.push_back({&library.main()});
}

void Scopes::spend(int64_t work) {
  work_left_ -= work;
  if (work_left_ < 0) {
    fail(ErrorCode::unsupported,
         "its functions expand past Tercel's limit, or a node depends on its own result");
  }
}

Scope& Scopes::open(const Place& place, const Piece& piece, int region) {
  spend(work_of_scope + 8 * std::ssize(piece.parameters) + std::ssize(piece.results));
  check_nesting(place.scope->depth + 1);
  const bool is_inline = piece.function == nullptr;
  return scopes_.emplace_back(Scope{.function = is_inline ? place.scope->function : piece.function,
                                    .depth = place.scope->depth + 1,
                                    .region = region,
                                    .outer = is_inline ? place.scope : nullptr});
}

Scope& Scopes::open_with_inputs(const Place& place, const Piece& piece, int region, size_t first) {
  const Operation& operation = place.operation();
  if (operation.inputs.size() != first + piece.parameters.size()) {
    fail(ErrorCode::invalid_model, "node {:?} ({}) should have {} inputs, not {}", operation.name,
         operation.type, first + piece.parameters.size(), operation.inputs.size());
  }
  Scope& scope = open(place, piece, region);
  for (const Port parameter : piece.parameters) scope.arguments[parameter] = place.input(first++);
  return scope;
}

Scope* Scopes::called_by(const Place& place) {
  std::map<int, Scope*>& calls = place.scope->calls;
  if (const auto known = calls.find(place.port.node); known != calls.end()) return known->second;
  const Function* callee = library_.callee(place.operation());
  if (callee == nullptr) return nullptr;
  return calls[place.port.node] = &open_with_inputs(place, callee->whole, place.scope->region, 0);
}

Place Scopes::origin(Place place) {
  while (const std::optional<Place> source = source_of(place)) place = *source;
  return place;
}

std::optional<Place> Scopes::source_of(const Place& place) {
  spend(1);
  const auto& [scope, port] = place;
  if (scope->slots.contains(port)) return {};
  if (const auto bound = scope->arguments.find(port); bound != scope->arguments.end())
    return bound->second;
  const Operation& operation = place.operation();
  if (is_identity(operation.type)) return place.input(0);
  if (operation.type == "IdentityN") return place.input(port.index);
  if (is_loop(operation) && library_.pieces(operation)[1]->hands_on(port.index))
    return place.input(port.index);
  if (is_any_of(operation.type, {"Switch", "Enter"})) {
    Scope* before = scope_before(place);
    return before != nullptr ? std::optional(Place{before, operation.input(0)}) : std::nullopt;
  }
  // A branch may read a variable of the loop around it.
  if (operation.type == "_Arg" && scope->predicate && scope->outer != nullptr)
    return Place{scope->outer, port};
  Scope* callee = called_by(place);
  if (callee == nullptr) return {};
  const std::vector<Port>& results = callee->function->whole.results;
  if (port.index >= std::ssize(results))
    fail(ErrorCode::invalid_model, "node {:?} has no output {}", operation.name, port.index);
  return Place{callee, results[port.index]};
}

}  // namespace tercel::tensorflow
