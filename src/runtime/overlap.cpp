#include "runtime/overlap.h"

#include <algorithm>
#include <vector>

#include "backends/places.h"

namespace tercel {
namespace {

// No two arrays on a GPU share just a part of their elements. So each counts as the one byte at the
// address of its `DeviceMemory`, which no array on the host can hold.
struct Stretch {
  Stretch(const Array& array, bool written)
      : begin(reinterpret_cast<uintptr_t>(start_of(array))),
        end(begin + std::clamp<int64_t>(array.byte_size(), 0, is_on_gpu(array) ? 1 : INT64_MAX)),
        written(written) {}

  uintptr_t begin;
  uintptr_t end;
  bool written;
};

bool overlaps_any(const Stretch& output, std::span<const Array> arrays) {
  return std::ranges::any_of(arrays, [&](const Array& array) {
    const Stretch other(array, false);
    return std::max(output.begin, other.begin) < std::min(output.end, other.end);
  });
}

bool overlaps_when_sorted(std::span<const Array> inputs, std::span<const Array> outputs) {
  thread_local std::vector<Stretch> stretches;
  stretches.clear();
  for (const Array& input : inputs) stretches.emplace_back(input, false);
  for (const Array& output : outputs) stretches.emplace_back(output, true);
  std::ranges::sort(stretches, {}, &Stretch::begin);

  uintptr_t end_of_any = 0;
  uintptr_t end_of_written = 0;
  for (const auto& [begin, end, written] : stretches) {
    if (begin == end) continue;
    if (begin < (written ? end_of_any : end_of_written)) return true;
    end_of_any = std::max(end_of_any, end);
    if (written) end_of_written = end;
  }
  return false;
}

}  // namespace

bool any_output_overlaps(std::span<const Array> inputs, std::span<const Array> outputs) {
  // Sorting even two arrays would double the overhead of a run.
  constexpr size_t most_outputs_to_pair = 4;
  if (outputs.size() > most_outputs_to_pair) return overlaps_when_sorted(inputs, outputs);
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Stretch output(outputs[i], true);
    if (overlaps_any(output, inputs) || overlaps_any(output, outputs.first(i))) return true;
  }
  return false;
}

}  // namespace tercel
