#include "formats/onnx/operators/table.h"

#include <array>
#include <map>

#include "formats/onnx/operators/families.h"
#include "tercel/model.h"

namespace tercel {
namespace {

struct Domain {
  std::string_view name;
  std::vector<onnx::TitledFamily> (*families)();
};

constexpr auto domains = std::to_array<Domain>({
    {"", onnx::standard_families},
    {"ai.onnx.ml", onnx::ml_families},
    {"ai.onnx.preview.training", onnx::training_families},
    {"com.microsoft", onnx::microsoft_families},
});

template <class Visit>
void for_each_operator(const Visit& visit) {
  for (const Domain& domain : domains) {
    for (const auto& [title, rows] : domain.families()) {
      for (const Operator& row : rows) visit(domain.name, title, row);
    }
  }
}

}  // namespace

const Operator* onnx::find_operator(std::string_view domain, std::string_view name) {
  static const auto table = [] {
    std::map<std::pair<std::string_view, std::string_view>, Operator> rows;
    for_each_operator([&](std::string_view home, std::string_view, const Operator& row) {
      rows.try_emplace({home, row.name}, row);
    });
    return rows;
  }();
  const auto found = table.find({domain, name});
  return found != table.end() ? &found->second : nullptr;
}

std::vector<OperatorInfo> onnx_operators() {
  std::vector<OperatorInfo> all;
  for_each_operator([&](std::string_view domain, std::string_view family, const Operator& row) {
    all.push_back({std::string(domain), std::string(family), std::string(row.name)});
  });
  return all;
}

}  // namespace tercel
