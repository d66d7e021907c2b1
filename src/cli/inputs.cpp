#include "cli/inputs.h"

#include <algorithm>
#include <map>
#include <random>
#include <set>

#include "cli/extents.h"
#include "cli/input_files.h"
#include "cli/text.h"
#include "core/elements.h"
#include "core/fail.h"

namespace tercel::cli {
namespace {

constexpr int64_t assumed_batch = 1;
// Any other open axis: short for a sequence, and a picture this size survives six halvings.
constexpr int64_t assumed_extent = 64;
// A small file can declare any shape.
constexpr int64_t most_made_up_bytes = 4'000'000'000;

/// The extents of a model's open axes. Those of one name are equal.
class OpenAxes {
 public:
  explicit OpenAxes(std::optional<int64_t> batch) : batch_(batch) {}

  /// Learns from an input whose shape the user gave.
  void learn(const ValueInfo& info, const Shape& shape) {
    if (!info.shape || std::ssize(*info.shape) != shape.size()) return;
    for (int axis = 0; axis < shape.size(); ++axis) {
      const Dimension& dimension = (*info.shape)[axis];
      if (!dimension.extent) extents_.emplace(axis_name(info, dimension, axis), shape[axis]);
    }
  }

  /// The shape of an input that the user left out. One of unknown rank is taken for a vector.
  Shape settle(const ValueInfo& info, std::vector<Assumption>& assumed) {
    Shape shape;
    for (const Dimension& dimension : info.shape.value_or(std::vector<Dimension>(1))) {
      if (dimension.extent) {
        shape.push_back(*dimension.extent);
        continue;
      }
      const bool first = shape.empty();
      const auto [entry, is_new] =
          extents_.emplace(axis_name(info, dimension, shape.size()),
                           first ? batch_.value_or(assumed_batch) : assumed_extent);
      if (is_new && !(first && batch_)) assumed.push_back({entry->first, entry->second});
      shape.push_back(entry->second);
    }
    return shape;
  }

 private:
  static std::string axis_name(const ValueInfo& info, const Dimension& dimension, int axis) {
    return dimension.name.empty() ? fmt::format("{}[{}]", info.name, axis) : dimension.name;
  }

  std::optional<int64_t> batch_;
  std::map<std::string, int64_t> extents_;
};

/// Parses NAME=1x2x3, or 1x2x3 for the only input.
Input shaped_input(const Model& model, std::string_view text) {
  const size_t at = text.rfind('=');
  const bool named = at != std::string_view::npos;
  const ValueInfo& info = named ? input_named(model, text.substr(0, at)) : only_input(model, text);
  return {info.name, info.dtype, parse_extents("--shape", named ? text.substr(at + 1) : text)};
}

/// Otherwise a figure for some other batch would pass for the one asked for.
void expect_batch(const std::vector<Input>& inputs, int64_t batch) {
  std::vector<std::string> described;
  for (const Input& input : inputs) {
    if (!input.shape.empty() && input.shape[0] == batch) return;
    described.push_back(fmt::format("\"{}\" is {}", input.name, input.shape));
  }
  fail(ErrorCode::bad_input, "--batch is {}, but no input has that first axis: {}", batch,
       listed(described));
}

/// Floats lie in [0, 1], where logarithms and roots are real. Integers are 0, the one index that
/// every table has. Booleans are true, which as a mask hides nothing.
Array made_up(const Input& input, std::mt19937& random) {
  Array array = Array::zeros(input.dtype, input.shape);
  visit_dtype(input.dtype, [&]<class T>() {
    if constexpr (AnyFloat<T>) {
      std::uniform_real_distribution<float> uniform;
      for (T& element : array.values<T>()) element = convert<T>(uniform(random));
    } else if constexpr (std::same_as<T, bool>) {
      std::ranges::fill(array.values<T>(), true);
    }
  });
  return array;
}

std::string assumptions_text(const std::vector<Assumption>& assumed) {
  std::vector<std::string> parts;
  parts.reserve(assumed.size());
  for (const auto& [axis, extent] : assumed) parts.push_back(fmt::format("{} = {}", axis, extent));
  return listed(parts);
}

}  // namespace

NamedArrays Inputs::arrays() const {
  int64_t bytes = 0;
  for (const Input& input : list) {
    if (!input.given.has_value()) bytes += element_count(input.shape) * size_of(input.dtype);
    require(bytes <= most_made_up_bytes, "input \"{}\" of shape {} takes made-up inputs past {}",
            input.name, input.shape, quantity_text(most_made_up_bytes, "B"));
  }
  std::mt19937 random;
  NamedArrays result;
  for (const Input& input : list) {
    result.emplace_back(input.name, input.given.has_value() ? input.given : made_up(input, random));
  }
  return result;
}

void Inputs::describe_in(Table& table) const {
  for (const Input& input : list) {
    table.add({"Input", fmt::format("{}: {} {}{}", input.name, input.dtype, input.shape,
                                    input.given.has_value() ? "" : ", made up")});
  }
  if (!assumed.empty()) table.add({"Assumed", assumptions_text(assumed)});
}

std::string Inputs::explain(const Error& error) const {
  if (!assumed.empty()) {
    return fmt::format("{} (assuming {}; set open axes with --shape, --batch or -i)", error.what(),
                       assumptions_text(assumed));
  }
  const bool all_given = std::ranges::all_of(list, &Array::has_value, &Input::given);
  return fmt::format("{}{}", error.what(), all_given ? "" : " (on made-up inputs; -i gives yours)");
}

Inputs choose_inputs(const Model& model, const InputFlags& flags) {
  Inputs inputs;
  for (const auto& [name, array] : read_inputs(model, flags.files, flags.picture)) {
    inputs.list.push_back({name, array.dtype(), array.shape(), array});
  }
  for (const std::string& text : flags.shapes) inputs.list.push_back(shaped_input(model, text));

  OpenAxes open_axes(flags.batch);
  std::set<std::string> given;
  for (const Input& input : inputs.list) {
    require(given.insert(input.name).second, "input \"{}\" is given twice", input.name);
    open_axes.learn(input_named(model, input.name), input.shape);
  }
  for (const ValueInfo& info : model.inputs()) {
    if (given.contains(info.name)) continue;
    inputs.list.push_back({info.name, info.dtype, open_axes.settle(info, inputs.assumed)});
  }
  if (flags.batch) expect_batch(inputs.list, *flags.batch);
  return inputs;
}

}  // namespace tercel::cli
