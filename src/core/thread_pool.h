#pragma once

#include <cstdint>

namespace tercel {

/// The most threads that one loop can use.
inline constexpr int max_threads = 256;

/// The most parts that `parallel_phases` takes.
inline constexpr int max_phase_parts = 16;

namespace detail {
using TaskFunction = void (*)(const void* context, int64_t task, int worker);
void run_on_pool(int threads, int64_t tasks, TaskFunction function, const void* context);
void run_in_phases(int parts, int64_t phases, TaskFunction function, const void* context);
}  // namespace detail

/// Calls `body(task, worker)` for each task in [0, tasks) on the process's one pool, and rethrows
/// the first exception. Calls that overlap in time have different workers, all below `threads`.
///
/// Worker `w` starts on the w-th stretch of the tasks, so loops that split alike find their data in
/// the same core's cache; whoever finishes early takes from the far end of another's stretch. While
/// the pool serves one loop, other loops run on their callers alone.
template <class Body>
void parallel_for(int threads, int64_t tasks, const Body& body) {
  if (threads <= 1 || tasks <= 1) {
    for (int64_t task = 0; task < tasks; ++task) body(task, 0);
    return;
  }
  const auto call = [](const void* context, int64_t task, int worker) {
    (*static_cast<const Body*>(context))(task, worker);
  };
  detail::run_on_pool(threads, tasks, call, &body);
}

/// Calls `body(phase, part)` for each part of each phase, and starts no phase before the last has
/// ended. A part stays with one thread, unless that thread falls far behind, and a phase costs one
/// exchange between cores where a `parallel_for` costs several. `body` must not throw.
template <class Body>
void parallel_phases(int parts, int64_t phases, const Body& body) {
  if (parts <= 1) {
    for (int64_t phase = 0; phase < phases; ++phase) body(phase, 0);
    return;
  }
  const auto call = [](const void* context, int64_t phase, int part) {
    (*static_cast<const Body*>(context))(phase, part);
  };
  detail::run_in_phases(parts, phases, call, &body);
}

}  // namespace tercel
