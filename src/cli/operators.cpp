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

void print_domain(Encoding encoding, std::span<const OperatorInfo> domain) {
  const std::string& name = domain.front().domain;
  fmt::print("\n## `{}`{}: {}\n\n| Family | Operators |\n|---|---|\n", name_of(encoding),
             name.empty() ? "" : fmt::format(", domain `{}`", name),
             counted(std::ssize(domain), "operator"));
  for_each_group(domain, &OperatorInfo::family, print_family);
}

}  // namespace

void list_operators() {
  fmt::print(
      "# Operators\n\n"
      "`tercel operators` prints this page from the importers' own tables. The settings that are\n"
      "refused are in [onnx.md](onnx.md) and [formats.md](formats.md).\n");
  using enum Encoding;
  for (const Encoding encoding : {onnx, openvino, tflite, tensorflow, pytorch}) {
    std::vector<OperatorInfo> operators = operators_of(encoding);
    std::ranges::stable_sort(operators, {}, &OperatorInfo::domain);
    for_each_group(operators, &OperatorInfo::domain,
                   [&](auto domain) { print_domain(encoding, domain); });
  }
}

}  // namespace tercel::cli
