#include "backends/gpu/plan_builder.h"

#include "backends/cpu/folding.h"
#include "backends/cpu/instruction_sets.h"
#include "backends/gpu/kernels/copy.h"
#include "core/fail.h"
#include "core/thread_pool.h"

namespace tercel::gpu {

PlanBuilder::PlanBuilder(const Graph& graph, const Schedule& schedule, const Target& target)
    : Draft(graph, schedule, cpu::routines_named(target.options.host.instruction_set)),
      target_(target),
      is_output_(graph.size()) {
  for (const Tensor& x : graph.outputs()) is_output_[graph.index_of(x)] = true;
}

View PlanBuilder::result_near(const Tensor& x, const Axes& order) {
  return result(x, is_output_[graph().index_of(x)] ? axis_range(0, x.rank()) : order);
}

void PlanBuilder::copy(const View& from, const View& to) { emit_copies(*this, {{from, to}}); }

const Kernel& PlanBuilder::kernel_for(const Launch& launch) {
  try {
    return target_.device.kernels().get(launch.source);
  } catch (const Error& error) {
    fail(error.code(), "for {}, {}", report().kernels[launch.command].detail, error.what());
  }
}

void PlanBuilder::compile_kernels() {
  parallel_for(target_.options.host.threads, std::ssize(launches_), [&](int64_t index, int) {
    Launch& launch = launches_[index];
    parts_.commands[launch.command].run = [kernel = &kernel_for(launch), grid = launch.grid,
                                           places = std::move(launch.buffers),
                                           scalars = std::move(launch.scalars)](Frame& frame) {
      thread_local std::vector<Address> buffers;
      buffers.clear();
      for (const Place& place : places) buffers.push_back(frame.at(place));
      frame.queue.launch(*kernel, grid, buffers, scalars);
    };
  });
}

// One at a time, so that the host never holds more than the largest.
void PlanBuilder::upload_constants() {
  Device& device = target_.device;
  for (Buffer* buffer : used_constants()) {
    const cpu::ConstantRecipe recipe =
        buffer->constant ? cpu::evaluated(buffer->constant, routines()) : buffer->recipe;
    gpu::Buffer uploaded = device.constants().find(recipe.identity);
    if (!uploaded) {
      const Memory bytes = allocate(recipe.bytes);
      recipe.make(bytes.get(), target_.options.host.threads);
      uploaded = device.buffers().allocate(recipe.bytes);
      device.write(*uploaded, {bytes.get(), static_cast<size_t>(recipe.bytes)});
      device.constants().add(recipe.identity, uploaded);
      parts_.new_constant_bytes += recipe.bytes;
      if (!buffer->constant || is<kind::Constant>(buffer->constant)) {
        parts_.new_weight_bytes += recipe.bytes;
      }
    }
    report().constant_bytes += recipe.bytes;
    buffer->home.position = std::ssize(parts_.constants);
    parts_.constants.push_back(std::move(uploaded));
  }
}

GpuPlan::Parts PlanBuilder::finish() && {
  place_buffers(target_.options.host.shares_buffers);
  compile_kernels();
  upload_constants();
  parts_.homes = homes();
  parts_.reads_input.resize(graph().inputs().size());
  for (const KernelReport& kernel : report().kernels) {
    for (const int input : kernel.reads_inputs) parts_.reads_input[input] = true;
  }
  parts_.report = std::move(report());
  return std::move(parts_);
}

}  // namespace tercel::gpu
