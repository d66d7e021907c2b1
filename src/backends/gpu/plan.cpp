#include "backends/gpu/plan.h"

#include <algorithm>

#include "backends/gpu/bindings.h"
#include "core/shapes.h"
#include "core/stopwatch.h"
#include "reference/kernels.h"

namespace tercel::gpu {

Address Frame::at(const Place& place) const {
  if (place.buffer < 0) return bad_indices + place.offset;
  const Home& home = homes[place.buffer];
  switch (home.space) {
    case Home::Space::constant: return *constants[home.position] + place.offset;
    case Home::Space::input: return inputs[home.position] + place.offset;
    case Home::Space::output: return outputs[home.position] + place.offset;
    case Home::Space::arena: break;
  }
  return arena + (home.position + place.offset);
}

// A lane's memory holds the arena, the bad indices, and then the arrays that had to be copied.
void GpuPlan::run(std::span<const Array> inputs, std::span<const Array> outputs,
                  std::span<double> kernel_seconds) const {
  device_.expect_usable();
  std::vector<int64_t> bad_indices(parts_.checked_extents.size());
  const std::span bad_bytes = std::as_writable_bytes(std::span(bad_indices));
  const int64_t arena_bytes = round_up(parts_.report.arena_bytes, sizeof(int64_t));
  Bindings bindings(device_, inputs, parts_.reads_input, outputs,
                    arena_bytes + std::ssize(bad_bytes));

  const LanePool::Lease lane = lanes_->lease(bindings.lane_bytes());
  Queue& queue = *lane->queue;
  Frame frame{queue,
              parts_.homes,
              parts_.constants,
              bindings.inputs(),
              bindings.outputs(),
              *lane->memory,
              *lane->memory + arena_bytes};
  try {
    bindings.upload(queue, *lane->memory);
    if (!bad_indices.empty()) queue.write(frame.bad_indices, bad_bytes);
    if (kernel_seconds.empty()) {
      enqueue(frame);
    } else {
      time(frame, kernel_seconds);
    }
    if (!bad_indices.empty()) queue.read(frame.bad_indices, bad_bytes);
    bindings.download(queue);
  } catch (...) {
    queue.finish();  // what is under way names memory that is about to go
    throw;
  }
  for (size_t i = 0; i < bad_indices.size(); ++i) {
    reference::resolve_index(bad_indices[i], parts_.checked_extents[i]);
  }
}

void GpuPlan::enqueue(Frame& frame) const {
  const Fingerprint run = fingerprint_of(identity_, frame.arena, frame.inputs, frame.outputs);
  const std::span commands = parts_.commands;
  for (auto first = commands.begin(); first != commands.end();) {
    if (first->involves_host) {
      (first++)->run(frame);
      continue;
    }
    const auto last = std::ranges::find(first, commands.end(), true, &Command::involves_host);
    const std::span stretch(first, last);
    frame.queue.replay(fingerprint_of(run, first - commands.begin()), [&frame, &stretch] {
      for (const Command& command : stretch) command.run(frame);
    });
    first = last;
  }
}

void GpuPlan::time(Frame& frame, std::span<double> kernel_seconds) const {
  frame.queue.finish();
  Stopwatch stopwatch;
  for (size_t index = 0; index < parts_.commands.size(); ++index) {
    parts_.commands[index].run(frame);
    frame.queue.finish();
    kernel_seconds[index] = stopwatch.lap();
  }
}

int64_t GpuPlan::footprint() const {
  constexpr int64_t bytes_per_command = 1024;  // its arguments, its report and its share of homes
  return std::ssize(parts_.commands) * bytes_per_command + parts_.new_constant_bytes;
}

}  // namespace tercel::gpu
