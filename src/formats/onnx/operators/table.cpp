#include "formats/onnx/operators/table.h"

#include <map>

#include "formats/onnx/operators/families.h"

namespace tercel::onnx {
namespace {

using Table = std::map<std::string_view, Operator>;

Table table_of(std::initializer_list<Family (*)()> families) {
  Table rows;
  for (const auto family : families) {
    for (const Operator& row : family()) rows.emplace(row.name, row);
  }
  return rows;
}

const Table& standard_operators() {
  static const Table table =
      table_of({activation_operators, arithmetic_operators, attention_operators, indexing_operators,
                normalization_operators, product_operators, quantization_operators,
                rearrangement_operators, recurrent_operators, reduction_operators, resize_operators,
                shape_operators, source_operators, window_operators});
  return table;
}

const Table& microsoft_operators() {
  static const Table table = table_of({qlinear_operators});
  return table;
}

}  // namespace

const Operator* find_operator(std::string_view domain, std::string_view name) {
  const bool is_standard = domain.empty() || domain == "ai.onnx";
  if (!is_standard && domain != "com.microsoft") return nullptr;
  const Table& table = is_standard ? standard_operators() : microsoft_operators();
  const auto found = table.find(name);
  return found != table.end() ? &found->second : nullptr;
}

std::vector<std::string_view> operator_names() {
  std::vector<std::string_view> names;
  for (const auto& [name, row] : standard_operators()) names.push_back(name);
  return names;
}

}  // namespace tercel::onnx
