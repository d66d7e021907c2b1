#include "runtime/guards.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "reference/reference.h"
#include "tercel/error.h"

namespace tercel {
namespace {

bool same_elements(const Array& a, const Array& b) {
  if (b.device_memory() != nullptr) return same_elements(a, b.on_host());
  return std::ranges::equal(a.bytes(), b.bytes());
}

}  // namespace

Guards::Guards(std::span<const Reading> readings, std::span<const Tensor> inputs) {
  if (readings.empty()) return;
  std::unordered_map<Fingerprint, size_t> positions;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i]) positions[identity_of(inputs[i])] = i;
  }
  std::unordered_set<Fingerprint> guarded;
  for (const auto& [tensor, value] : readings) {
    if (!guarded.insert(identity_of(tensor)).second) continue;
    // The traced arrays are the caller's, so none is kept.
    std::vector<Source> sources;
    Graph expression = transform(Graph({tensor}), [&](Tensor x, int /*index*/) {
      const auto* input = as<kind::Input>(x);
      if (input == nullptr) return x;
      sources.push_back({positions.at(identity_of(x)), input->value.clone()});
      return placeholder(x.dtype(), x.shape());
    });
    guards_.push_back({std::move(expression), std::move(sources), value.clone()});
  }
}

std::optional<Fingerprint> Guards::departure(std::span<const Array> inputs) const {
  const auto is_unchanged = [&](const Source& source) {
    return same_elements(source.value, inputs[source.position]);
  };
  for (size_t i = 0; i < guards_.size(); ++i) {
    const auto& [expression, sources, expected] = guards_[i];
    if (std::ranges::all_of(sources, is_unchanged)) continue;
    std::vector<Array> operands;
    operands.reserve(sources.size());
    for (const Source& source : sources) operands.push_back(inputs[source.position].on_host());
    try {
      const Array value = reference::evaluate(expression, operands)[0];
      if (!same_elements(value, expected))
        return fingerprint_of(i, Fingerprint::of_bytes(value.bytes()));
    } catch (const Error&) {
      return fingerprint_of(i);  // a new trace fails too, and names the node
    }
  }
  return std::nullopt;
}

}  // namespace tercel
