// The page docs/operators.md is this command's output.

#include <fmt/core.h>

#include <algorithm>

#include "cli/commands.h"
#include "cli/text.h"
#include "tercel/model.h"

namespace tercel::cli {
namespace {

/// Calls `visit` with each run of operators that have the same `key`.
template <class Visit>
void for_each_group(std::span<const OperatorInfo> operators, std::string OperatorInfo::* key,
                    const Visit& visit) {
  while (!operators.empty()) {
    const auto end = std::ranges::find_if(
        operators, [&](const OperatorInfo& each) { return each.*key != operators.front().*key; });
    visit(std::span(operators.begin(), end));
    operators = {end, operators.end()};
  }
}

void print_family(std::span<const OperatorInfo> family) {
  std::vector<std::string> names;
  for (const OperatorInfo& each : family) names.push_back(each.name);
  std::ranges::sort(names);
  fmt::print("| {} | {} |\n", family.front().family, listed(names));
}

void print_domain(std::span<const OperatorInfo> domain) {
  const std::string& name = domain.front().domain;
  fmt::print("\n## `{}`: {}\n\n| Family | Operators |\n|---|---|\n",
             name.empty() ? "ai.onnx" : name, counted(std::ssize(domain), "operator"));
  for_each_group(domain, &OperatorInfo::family, print_family);
}

}  // namespace

void list_operators() {
  fmt::print(
      "# ONNX operators\n\n"
      "`tercel operators` prints this page from the importer's own table. [onnx.md](onnx.md) has "
      "the\n"
      "settings that are refused, and the results where the standard is silent.\n");
  for_each_group(onnx_operators(), &OperatorInfo::domain, print_domain);
}

}  // namespace tercel::cli
