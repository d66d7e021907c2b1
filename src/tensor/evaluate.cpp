#include "tercel/evaluate.h"

#include <algorithm>

#include "core/boundary.h"
#include "tensor/planning.h"
#include "tensor/settle.h"

namespace tercel {
namespace {

bool are_computed(std::span<const Tensor> tensors) {
  const GraphLock lock;
  return std::ranges::all_of(tensors, [](const Tensor& x) { return x && known_elements(x); });
}

std::vector<Array> checked_settle(std::span<const Tensor> tensors, bool all_keep) {
  return at_boundary([&] {
    std::ranges::for_each(tensors, require_bound);
    return settle(tensors, all_keep);
  });
}

}  // namespace

void compute(std::span<const Tensor> tensors) {
  if (!are_computed(tensors)) checked_settle(tensors, true);
}

void compute(const Tensor& tensor) { compute(std::span(&tensor, 1)); }

bool is_computed(const Tensor& tensor) { return are_computed({&tensor, 1}); }

Array elements_of(const Tensor& tensor) {
  compute(tensor);
  const GraphLock lock;
  return *known_elements(tensor);
}

std::vector<Array> evaluate(std::span<const Tensor> tensors) {
  std::vector<Array> results = checked_settle(tensors, false);
  for (Array& result : results) {
    if (!result.is_sole_owner() || result.device_memory() != nullptr) result = result.clone();
  }
  return results;
}

Array evaluate(const Tensor& tensor) { return evaluate(std::span(&tensor, 1)).front(); }

GraphReport report_graph(std::span<const Tensor> tensors) {
  return at_boundary([&] {
    const Walk walk(tensors);
    const std::vector<int> outputs = outputs_for(walk);
    const PlanReport plain =
        make_plan(walk, outputs, {.fuse = false, .share_buffers = false})->report();
    GraphReport report{make_plan(walk, outputs, modes())->report()};
    report.kernels_saved = std::ssize(plain.kernels) - std::ssize(report.plan.kernels);
    report.bytes_saved = plain.arena_bytes - report.plan.arena_bytes;
    return report;
  });
}

}  // namespace tercel
