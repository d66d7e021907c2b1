#include "formats/tensorflow/state.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "core/fail.h"
#include "formats/tensorflow/fields.h"

namespace tercel::tensorflow {
namespace {

std::string_view key_of(const Operation& holder) {
  const std::string_view shared = holder.attribute("shared_name").text(field::attribute::s);
  return shared.empty() ? holder.name : shared;
}

bool writes(const Operation& operation) {
  constexpr auto prefixes = std::to_array<std::string_view>(
      {"Assign", "Apply", "ResourceApply", "ResourceScatter", "ResourceSparseApply",
       "ResourceStridedSliceAssign", "ScatterAdd", "ScatterUpdate", "LookupTableInsert",
       "LookupTableRemove", "RngReadAndSkip"});
  return fills_table(operation) || std::ranges::any_of(prefixes, [&](std::string_view prefix) {
           return operation.type.starts_with(prefix);
         });
}

std::vector<int> all_nodes(const Function& function) {
  std::vector<int> nodes(function.nodes.size());
  std::iota(nodes.begin(), nodes.end(), 0);
  return nodes;
}

}  // namespace

bool holds_state(const Operation& operation) {
  return is_any_of(operation.type,
                   {"VarHandleOp", "VariableV2", "Variable", "HashTableV2", "MutableHashTableV2"});
}

bool fills_table(const Operation& operation) {
  return operation.type == "LookupTableImportV2" || operation.type.starts_with("InitializeTable");
}

State::State(Scopes& scopes, std::span<const int> initializers, std::span<const int> run)
    : scopes_(scopes) {
  for (const int root : initializers)
    follow(scopes.main(), needed_by(*scopes.main().function, {root}), true);
  follow(scopes.main(), run, false);
}

void State::follow(Scope& scope, std::span<const int> nodes, bool initializes) {
  scopes_.spend(std::ssize(nodes));
  for (const int node : nodes) {
    const Place place{&scope, {node}};
    const Operation& operation = place.operation();
    if (Scope* callee = scopes_.called_by(place))
      follow(*callee, all_nodes(*callee->function), initializes);
    for (const Piece* piece : scopes_.library().pieces(operation)) {
      if (piece->function == nullptr) continue;
      Scope& inner = scopes_.open_with_inputs(place, *piece, 0, is_loop(operation) ? 0 : 1);
      follow(inner, all_nodes(*piece->function), false);
    }
    if (!writes(operation)) continue;

    const Operation& holder = scopes_.origin(place.input(0)).operation();
    if (!holds_state(holder)) {
      fail(ErrorCode::unsupported,
           "node {:?} ({}) changes a variable, and Tercel keeps them as they are saved",
           operation.name, operation.type);
    }
    if (initializes && is_any_of(operation.type, {"Assign", "AssignVariableOp"})) {
      values_[key_of(holder)] = place.input(1);
    } else if (initializes && fills_table(operation)) {
      values_[key_of(holder)] = place;
    } else {
      writers_[key_of(holder)] = &operation;
    }
  }
}

const Operation* State::writer_of(const Operation& holder) const {
  const auto found = writers_.find(key_of(holder));
  return found != writers_.end() ? found->second : nullptr;
}

Place State::initial_value(const Operation& holder) const {
  const auto found = values_.find(key_of(holder));
  if (found == values_.end()) {
    fail(ErrorCode::invalid_model,
         "nothing gives a value to {:?} ({}); freeze the graph, or save it as a SavedModel",
         holder.name, holder.type);
  }
  return found->second;
}

std::vector<int> needed_by(const Function& function, std::vector<int> roots) {
  std::vector<bool> is_needed(function.nodes.size());
  while (!roots.empty()) {
    const int node = roots.back();
    roots.pop_back();
    if (is_needed[node]) continue;
    is_needed[node] = true;
    const Operation& operation = function.nodes[node];
    for (const Port input : operation.inputs) roots.push_back(input.node);
    for (const Piece& piece : operation.pieces) {
      for (const Port result : piece.results) roots.push_back(result.node);
    }
    std::ranges::copy(operation.controls, std::back_inserter(roots));
  }
  std::vector<int> nodes = all_nodes(function);
  std::erase_if(nodes, [&](int node) { return !is_needed[node]; });
  return nodes;
}

}  // namespace tercel::tensorflow
