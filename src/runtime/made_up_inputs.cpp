#include "runtime/made_up_inputs.h"

#include <fmt/format.h>

#include <algorithm>
#include <random>
#include <set>

#include "core/elements.h"
#include "core/fail.h"
#include "runtime/arguments.h"

namespace tercel {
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

Shape shape_of(const Value& value) {
  if (const auto* array = std::get_if<Array>(&value)) return array->shape();
  const auto* sequence = std::get_if<std::vector<Array>>(&value);
  return sequence != nullptr && !sequence->empty() ? sequence->front().shape() : Shape();
}

/// Otherwise a figure for some other batch would pass for the one asked for.
void expect_batch(const std::vector<ChosenInput>& inputs, int64_t batch) {
  std::vector<std::string> described;
  for (const ChosenInput& input : inputs) {
    if (!input.shape.empty() && input.shape[0] == batch) return;
    described.push_back(fmt::format("\"{}\" is {}", input.info.name, input.shape));
  }
  fail(ErrorCode::bad_input, "the batch is {}, but no input has that first axis: {}", batch,
       fmt::join(described, ", "));
}

/// Floats lie in [0, 1], where logarithms and roots are real. Integers are 0, the one index that
/// every table has, and so are the minute types. Booleans are true, which as a mask hides nothing.
/// Strings are "0", which is both a word and a number.
Array made_up_array(DType dtype, const Shape& shape, std::mt19937& random) {
  if (dtype == DType::string) {
    return Array::of_strings(shape, std::vector<std::string>(element_count(shape), "0"));
  }
  Array array = Array::zeros(dtype, shape);
  if (is_minute(dtype)) return array;
  visit_dtype(dtype, [&]<class T>() {
    if constexpr (AnyFloat<T>) {
      std::uniform_real_distribution<float> uniform;
      for (T& element : array.values<T>()) element = convert<T>(uniform(random));
    } else if constexpr (std::same_as<T, bool>) {
      std::ranges::fill(array.values<T>(), true);
    }
  });
  return array;
}

Value made_up(const ChosenInput& input, std::mt19937& random) {
  const ValueInfo& info = input.info;
  require(info.kind == ValueKind::tensor || info.kind == ValueKind::sequence,
          "input {:?} must be given, since the keys of a map cannot be made up", info.name);
  Array array = made_up_array(info.dtype, input.shape, random);
  return info.kind == ValueKind::tensor ? Value(array) : std::vector{array};
}

}  // namespace

NamedValues ChosenInputs::values() const {
  int64_t bytes = 0;
  for (const auto& [info, shape, given] : list) {
    const int64_t width =
        size_of(info.dtype) + (info.dtype == DType::string ? sizeof(std::string) : 0);
    if (!given) bytes += std::min(element_count(shape), most_made_up_bytes + 1) * width;
    require(bytes <= most_made_up_bytes, "input \"{}\" of shape {} takes made-up inputs past {} GB",
            info.name, shape, most_made_up_bytes / 1'000'000'000);
  }
  std::mt19937 random;
  NamedValues result;
  for (const ChosenInput& input : list) {
    result.emplace_back(input.info.name, input.given ? *input.given : made_up(input, random));
  }
  return result;
}

ChosenInputs choose_inputs(const Model& model, const NamedValues& given,
                           const std::map<std::string, Shape>& shapes,
                           std::optional<int64_t> batch) {
  const Model::State& loaded = *model.state();
  const auto info_of = [&](const std::string& name) {
    return loaded.program.input(input_position(loaded, name));
  };
  ChosenInputs inputs;
  for (const auto& [name, value] : given) {
    inputs.list.push_back({info_of(name), shape_of(value), value});
  }
  for (const auto& [name, shape] : shapes) inputs.list.push_back({info_of(name), shape});

  OpenAxes open_axes(batch);
  std::set<std::string> settled;
  for (const ChosenInput& input : inputs.list) {
    require(settled.insert(input.info.name).second, "input \"{}\" is given twice", input.info.name);
    open_axes.learn(input.info, input.shape);
  }
  for (const ValueInfo& info : model.inputs()) {
    if (settled.contains(info.name)) continue;
    inputs.list.push_back({info, open_axes.settle(info, inputs.assumed)});
  }
  if (batch) expect_batch(inputs.list, *batch);
  return inputs;
}

}  // namespace tercel
