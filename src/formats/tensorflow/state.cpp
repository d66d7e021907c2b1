#include "formats/tensorflow/state.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <set>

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

void find_assignments(Scopes& scopes, Scope& scope, std::span<const int> nodes,
                      std::map<std::string_view, Place>& values) {
  scopes.spend(std::ssize(nodes));
  for (const int node : nodes) {
    const Place place{&scope, {node}};
    const Operation& operation = place.operation();
    if (Scope* callee = scopes.called_by(place)) {
      find_assignments(scopes, *callee, all_nodes(*callee->function), values);
    } else if (is_any_of(operation.type, {"Assign", "AssignVariableOp"})) {
      values[key_of(scopes.origin(place.input(0)).operation())] = place.input(1);
    } else if (fills_table(operation)) {
      values[key_of(scopes.origin(place.input(0)).operation())] = place;
    } else if (writes(operation)) {
      fail(ErrorCode::unsupported, "it is initialized by {:?} ({}), which Tercel lacks",
           operation.name, operation.type);
    }
  }
}

}  // namespace

bool holds_state(const Operation& operation) {
  return is_any_of(operation.type,
                   {"VarHandleOp", "VariableV2", "Variable", "HashTableV2", "MutableHashTableV2"});
}

bool fills_table(const Operation& operation) {
  return operation.type == "LookupTableImportV2" || operation.type.starts_with("InitializeTable");
}

State::State(Scopes& scopes, std::span<const int> initializers) {
  for (const int root : initializers)
    find_assignments(scopes, scopes.main(), needed_by(*scopes.main().function, {root}), values_);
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

void find_writes(Library& library, std::span<const int> nodes, MissingOperators& missing) {
  std::set<const Function*> seen{nullptr};
  std::vector<const Function*> waiting;
  const auto use = [&](const Function* function) {
    if (seen.insert(function).second) waiting.push_back(function);
  };
  const auto visit = [&](const Operation& operation) {
    if (writes(operation)) missing.add(operation.type, operation.name);
    use(library.callee(operation));
    for (const Piece* piece : library.pieces(operation)) use(piece->function);
  };
  for (const int node : nodes) visit(library.main().nodes[node]);
  for (size_t next = 0; next < waiting.size(); ++next)
    std::ranges::for_each(waiting[next]->nodes, visit);
}

}  // namespace tercel::tensorflow
