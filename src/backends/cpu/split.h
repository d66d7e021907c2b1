#pragma once

// How work is cut into tasks for threads.

#include <algorithm>
#include <cstdint>
#include <vector>

#include "core/thread_pool.h"

namespace tercel::cpu {

struct Range {
  int64_t first;
  int64_t last;  ///< One past the end.

  int64_t size() const { return last - first; }
  bool operator==(const Range&) const = default;
};

/// Part `index` of `count` items cut into `parts` that differ by one at most.
inline Range part_of(int64_t count, int64_t parts, int64_t index) {
  const int64_t size = count / parts;
  const int64_t larger = count % parts;
  const int64_t first = index * size + std::min(index, larger);
  return {first, first + size + (index < larger ? 1 : 0)};
}

/// 0, stride, 2 * stride, ...
inline std::vector<int64_t> evenly_spaced(int64_t count, int64_t stride) {
  std::vector<int64_t> offsets(count);
  for (int64_t i = 0; i < count; ++i) offsets[i] = i * stride;
  return offsets;
}

/// How many tasks to make of work that takes one core about `cycles`.
inline int64_t task_count(int threads, int64_t cycles) {
  // Handing out a loop and collecting it costs about a thousand cycles, and moves data between
  // cores. A few tasks a thread let the others make up for one that is held up.
  constexpr int64_t least_cycles = 4000;
  constexpr int64_t most_per_thread = 8;
  const int64_t worthwhile = std::max<int64_t>(cycles / least_cycles, 1);
  if (threads == 1 || worthwhile < threads) return std::min<int64_t>(worthwhile, threads);
  return threads * std::clamp<int64_t>(worthwhile / threads / 8, 1, most_per_thread);
}

/// A loop over `count` like items, cut into ranges.
struct Split {
  Split(int threads, int64_t count, int64_t cycles_each)
      : count(count),
        tasks(std::min(count, task_count(threads, count * cycles_each))),
        workers(static_cast<int>(std::min<int64_t>(threads, tasks))) {}

  /// Calls `body(range, worker)` for each.
  template <class Body>
  void run(const Body& body) const {
    parallel_for(workers, tasks,
                 [&](int64_t task, int worker) { body(part_of(count, tasks, task), worker); });
  }

  int64_t count;
  int64_t tasks;
  int workers;
};

}  // namespace tercel::cpu
