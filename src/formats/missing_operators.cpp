#include "formats/missing_operators.h"

#include <fmt/core.h>

#include "core/text.h"

namespace tercel {

void MissingOperators::add(std::string_view operation, std::string_view node) {
  Uses& uses = uses_[std::string(operation)];
  if (uses.count++ == 0) uses.first_node = node;
}

void MissingOperators::expect_none() const {
  if (empty()) return;
  std::string list;
  for (const auto& [operation, uses] : uses_) {
    const std::string nodes =
        uses.count == 1 ? "1 node," : fmt::format("{} nodes, first", uses.count);
    list += fmt::format("{}{} ({} {:?})", list.empty() ? "" : ", ", printable(operation), nodes,
                        uses.first_node);
  }
  throw Refusal{fmt::format("{} operator{} that Tercel lacks: {}", uses_.size(),
                            uses_.size() == 1 ? "" : "s", list)};
}

}  // namespace tercel
