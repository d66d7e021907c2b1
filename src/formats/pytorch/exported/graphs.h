#pragma once

#include <nlohmann/json.hpp>
#include <unordered_map>

#include "formats/pytorch/archive/storages.h"

namespace tercel::pytorch {

using Json = nlohmann::json;

/// The one member of a union, such as {"as_int": 3}.
std::pair<std::string_view, const Json&> member_of(const Json& choice);
std::string_view text_of(const Json& text);

/// Of a size, as it is or as it was in the example. None if the data decide it.
std::optional<int64_t> hint_of(const Json& size);

/// Evaluates a graph of an exported program on a machine.
class ExportedGraph {
 public:
  ExportedGraph(Machine& machine, const Json& graph, int depth = 0)
      : machine_(machine), graph_(graph), depth_(depth) {}

  Objects run(const Objects& inputs);

 private:
  Object value_of(const Json& argument, int depth = 0);
  Object named(const Json& name);
  void define(const Json& argument, const Object& value);
  void define_tensor(const Json& name, const Object& value);
  void run_node(const Json& node);
  std::optional<Objects> run_higher_order(std::string_view name, const Json& inputs);
  Objects run_inner(const Json& input, const Objects& operands);

  Machine& machine_;
  const Json& graph_;
  int depth_;
  std::unordered_map<std::string_view, Object> values_;
};

}  // namespace tercel::pytorch
