#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "backends/backend.h"
#include "tensor/plan_cache.h"

namespace tercel {

/// Computes lazy tensors on one backend, and plans each structure of graph once. Thread-safe.
class Evaluator {
 public:
  /// The sizes are as for `PlanCache`.
  explicit Evaluator(std::shared_ptr<const Backend> backend,
                     int64_t cache_bytes = default_cache_bytes, int64_t weight_bytes = 0)
      : backend_(std::move(backend)), plans_(cache_bytes, weight_bytes) {}

  /// New arrays with the values of `tensors`, whose inputs must all hold their elements.
  std::vector<Array> evaluate(std::span<const Tensor> tensors);

  std::shared_ptr<const Plan> plan_for(const Graph& graph);

  /// A new plan, for a caller that keeps it under a key of its own.
  std::shared_ptr<const Plan> compile(const Graph& graph);

  int64_t plans_made() const { return plans_made_; }

 private:
  std::shared_ptr<const Backend> backend_;
  PlanCache<Plan> plans_;
  std::mutex first_plan_mutex_;
  std::atomic<int64_t> plans_made_ = 0;
};

/// The elements that the inputs of `graph` hold. Throws if one is a bare placeholder.
std::vector<Array> input_values(const Graph& graph);

/// Room for the outputs of `graph`.
std::vector<Array> allocate_outputs(const Graph& graph);

}  // namespace tercel
