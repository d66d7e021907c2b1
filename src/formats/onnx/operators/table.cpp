#include "formats/onnx/operators/table.h"

#include <map>

#include "formats/onnx/operators/families.h"

namespace tercel::onnx {
namespace {

const std::map<std::string_view, Operator>& standard_operators() {
  static const auto table = [] {
    std::map<std::string_view, Operator> rows;
    for (const auto family :
         {activation_operators, arithmetic_operators, attention_operators, indexing_operators,
          normalization_operators, product_operators, quantization_operators,
          rearrangement_operators, recurrent_operators, reduction_operators, resize_operators,
          shape_operators, source_operators, window_operators}) {
      for (const Operator& row : family()) rows.emplace(row.name, row);
    }
    return rows;
  }();
  return table;
}

}  // namespace

const Operator* find_operator(std::string_view domain, std::string_view name) {
  if (!domain.empty() && domain != "ai.onnx") return nullptr;
  const auto found = standard_operators().find(name);
  return found != standard_operators().end() ? &found->second : nullptr;
}

std::vector<std::string_view> operator_names() {
  std::vector<std::string_view> names;
  for (const auto& [name, row] : standard_operators()) names.push_back(name);
  return names;
}

}  // namespace tercel::onnx
