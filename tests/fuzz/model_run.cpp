#include "fuzz/model_run.h"

#include <cstdlib>
#include <ctime>

#include "core/elements.h"
#include "fuzz/parts.h"
#include "tercel/cancel.h"
#include "tercel/error.h"

namespace tercel::fuzz {
namespace {

constexpr int64_t most_input_elements = 20'000;
constexpr std::clock_t longest_loop = CLOCKS_PER_SEC / 20;

int64_t integer_in(const std::string& text) { return std::strtoll(text.c_str(), nullptr, 10); }

Shape shape_of(const ValueInfo& info, const std::string& extents) {
  Shape given;
  if (!extents.empty()) {
    for (const std::string& extent : split(extents, ",")) given.push_back(integer_in(extent));
  }
  if (!info.shape) return given;
  Shape shape;
  for (const Dimension& dimension : *info.shape) {
    const int axis = shape.size();
    shape.push_back(dimension.extent.value_or(axis < given.size() ? given[axis] : 2));
  }
  return shape;
}

Array array_of(DType dtype, const Shape& shape, const std::vector<std::string>& texts) {
  const int64_t count = element_count(shape);
  if (count > most_input_elements) throw Error(ErrorCode::out_of_memory, "too slow to fuzz");
  const auto text = [&](int64_t index) -> const auto& { return texts[index % texts.size()]; };
  if (dtype == DType::string) {
    std::vector<std::string> strings(count);
    for (int64_t i = 0; i < count; ++i) strings[i] = text(i);
    return Array::of_strings(shape, std::move(strings));
  }
  Array array = Array::zeros(dtype, shape);
  if (is_minute(dtype)) return array;
  visit_dtype(dtype, [&]<class T>() {
    const std::span<T> elements = array.values<T>();
    for (size_t i = 0; i < elements.size(); ++i) {
      elements[i] = i >= texts.size() ? elements[i - texts.size()]
                    : AnyFloat<T>     ? convert<T>(std::strtod(text(i).c_str(), nullptr))
                                      : convert<T>(integer_in(text(i)));
    }
  });
  return array;
}

Value value_of(const ValueInfo& info, std::string_view line) {
  std::vector<std::string> words = split(line, " ");
  words.resize(4);
  const DType dtype = info.declares_dtype ? info.dtype : dtype_named(words[0]).value_or(DType::f32);
  const std::vector<std::string> elements = split(words[3], ",");
  if (info.kind == ValueKind::map || info.kind == ValueKind::sequence_of_maps)
    return Map{array_of(info.key_dtype, {2}, {"0", "1"}), array_of(dtype, {2}, elements)};
  Array array = array_of(dtype, shape_of(info, words[1]), elements);
  return info.kind == ValueKind::tensor ? Value(array) : std::vector{array, array};
}

}  // namespace

void exercise(const Model& model, std::string_view inputs) {
  // By the processor's clock, so that a busy machine tries as much as an idle one.
  const CancelScope loops({.while_looping = [end = std::clock() + longest_loop] {
    if (std::clock() > end) throw Cancelled(true);
  }});
  std::vector<std::string> lines = split(inputs, "\n");
  lines.resize(model.inputs().size());
  std::vector<Value> values;
  for (const ValueInfo& info : model.inputs())
    values.push_back(value_of(info, lines[values.size()]));

  // A run that fails on one backend mostly fails on the other, so one input tries one of them.
  const size_t hash = std::hash<std::string_view>()(inputs) + model.summary().weight_bytes;
  if (hash % 16 == 0) model.to_dot();
  model.prepare({.threads = 1, .backend = hash % 4 == 0 ? "reference" : "native"})
      .run_values(values);
}

}  // namespace tercel::fuzz
