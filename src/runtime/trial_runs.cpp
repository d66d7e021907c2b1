#include "runtime/trial_runs.h"

#include <algorithm>

namespace tercel {

std::function<void()> repeatable_run(const Session& session, const NamedValues& inputs) {
  const Model& model = session.model();
  const auto is_tensor = [](const ValueInfo& info) {
    return info.declares_dtype && info.is_plain_tensor();
  };
  if (!std::ranges::all_of(model.inputs(), is_tensor) ||
      !std::ranges::all_of(model.outputs(), is_tensor)) {
    return [=] { session.run_values(inputs); };
  }
  NamedArrays named;
  for (const auto& [name, value] : inputs) named.emplace_back(name, std::get<Array>(value));
  return [session, arrays = session.arrange(named),
          outputs = std::vector<Array>(model.outputs().size())]() mutable {
    std::ranges::fill(outputs, Array());
    session.run(arrays, outputs);
  };
}

std::vector<Array> arrays_in(const NamedValues& results) {
  std::vector<Array> arrays;
  for (const auto& [name, value] : results) {
    if (const auto* array = std::get_if<Array>(&value)) {
      arrays.push_back(*array);
    } else if (const auto* sequence = std::get_if<std::vector<Array>>(&value)) {
      arrays.insert(arrays.end(), sequence->begin(), sequence->end());
    } else if (const auto* map = std::get_if<Map>(&value)) {
      arrays.insert(arrays.end(), {map->keys, map->values});
    }
  }
  return arrays;
}

}  // namespace tercel
