#include "cli/inputs.h"

#include <algorithm>
#include <map>

#include "cli/extents.h"
#include "cli/input_files.h"
#include "cli/text.h"
#include "core/fail.h"

namespace tercel::cli {
namespace {

/// Parses each NAME=1x2x3, or 1x2x3 for the only input.
std::map<std::string, Shape> parse_shapes(const Model& model, std::span<const std::string> texts) {
  std::map<std::string, Shape> shapes;
  for (const std::string_view text : texts) {
    const size_t at = text.rfind('=');
    const bool named = at != std::string_view::npos;
    const ValueInfo& info =
        named ? input_named(model, text.substr(0, at)) : only_input(model, text);
    const Shape shape = parse_extents("--shape", named ? text.substr(at + 1) : text);
    require(shapes.emplace(info.name, shape).second, "input \"{}\" is given twice", info.name);
  }
  return shapes;
}

std::string assumptions_text(const std::vector<Assumption>& assumed) {
  std::vector<std::string> parts;
  parts.reserve(assumed.size());
  for (const auto& [axis, extent] : assumed) parts.push_back(fmt::format("{} = {}", axis, extent));
  return listed(parts);
}

}  // namespace

NamedArrays Inputs::arrays() const {
  NamedArrays arrays;
  for (auto& [name, value] : values()) {
    auto* array = std::get_if<Array>(&value);
    if (array == nullptr) {
      fail(ErrorCode::unsupported,
           "kernels are listed only for inputs that are tensors, and \"{}\" is {}", name,
           type_text(value));
    }
    arrays.emplace_back(std::move(name), std::move(*array));
  }
  return arrays;
}

void Inputs::describe_in(Table& table) const {
  for (const auto& [info, shape, given] : list) {
    const std::string_view holder = info.kind == ValueKind::sequence ? "a sequence of one " : "";
    table.add({"Input",
               given ? fmt::format("{}: {}", info.name, type_text(*given))
                     : fmt::format("{}: {}{} {}, made up", info.name, holder, info.dtype, shape)});
  }
  if (!assumed.empty()) table.add({"Assumed", assumptions_text(assumed)});
}

std::string Inputs::explain(const Error& error) const {
  if (!assumed.empty()) {
    return fmt::format("{} (assuming {}; set open axes with --shape, --batch or -i)", error.what(),
                       assumptions_text(assumed));
  }
  const bool all_given =
      std::ranges::all_of(list, [](const ChosenInput& input) { return input.given.has_value(); });
  return fmt::format("{}{}", error.what(), all_given ? "" : " (on made-up inputs; -i gives yours)");
}

Inputs choose_inputs(const Model& model, const InputFlags& flags) {
  return {tercel::choose_inputs(model, read_inputs(model, flags.files, flags.picture),
                                parse_shapes(model, flags.shapes), flags.batch)};
}

}  // namespace tercel::cli
