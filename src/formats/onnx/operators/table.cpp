#include "formats/onnx/operators/table.h"

#include <algorithm>
#include <array>

#include "formats/onnx/import.h"
#include "formats/onnx/operators/families.h"

namespace tercel::onnx {
namespace {

struct Domain {
  std::string_view name;
  OperatorTable table;
};

std::span<const Domain> domains() {
  static const auto all = std::to_array<Domain>({
      {"", OperatorTable(standard_families())},
      {"ai.onnx.ml", OperatorTable(ml_families())},
      {"ai.onnx.preview.training", OperatorTable(training_families())},
      {"com.microsoft", OperatorTable(microsoft_families())},
  });
  return all;
}

}  // namespace

const Operator* find_operator(std::string_view domain, std::string_view name) {
  const auto found = std::ranges::find(domains(), domain, &Domain::name);
  return found != domains().end() ? found->table.find(name) : nullptr;
}

std::vector<OperatorInfo> operators() {
  std::vector<OperatorInfo> all;
  for (const auto& [name, table] : domains()) {
    std::ranges::move(table.list(name), std::back_inserter(all));
  }
  return all;
}

}  // namespace tercel::onnx
