#include "runtime/runner.h"

#include "core/fail.h"

namespace tercel {

std::vector<Value> Runner::run_tensors(std::span<const Value> inputs, size_t output_count,
                                       std::string_view who) {
  std::vector<Array> arrays;
  for (const Value& input : inputs) {
    const auto* array = std::get_if<Array>(&input);
    require(array != nullptr || input.index() == 0, "{} takes only tensors", who);
    arrays.push_back(array != nullptr ? *array : Array());
  }
  std::vector<Array> outputs(output_count);
  run(arrays, outputs, {});
  std::vector<Value> values;
  values.reserve(outputs.size());
  for (Array& output : outputs) values.push_back(output.has_value() ? std::move(output) : Value());
  return values;
}

}  // namespace tercel
