#include "formats/operator_table.h"

#include "tercel/model.h"

namespace tercel {

OperatorTable::OperatorTable(std::vector<TitledFamily> families) : families_(std::move(families)) {
  for (const TitledFamily& family : families_) {
    for (const Operator& row : family.rows) rows_.try_emplace(row.name, row);
  }
}

const Operator* OperatorTable::find(std::string_view name) const {
  const auto found = rows_.find(name);
  return found != rows_.end() ? &found->second : nullptr;
}

std::vector<OperatorInfo> OperatorTable::list(std::string_view domain) const {
  std::vector<OperatorInfo> all;
  for (const auto& [title, rows] : families_) {
    for (const Operator& row : rows) {
      all.push_back({std::string(domain), std::string(title), std::string(row.name)});
    }
  }
  return all;
}

}  // namespace tercel
