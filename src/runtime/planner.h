#pragma once

#include <atomic>
#include <memory>
#include <span>
#include <vector>

#include "runtime/executor.h"
#include "runtime/feedback.h"
#include "runtime/specialization.h"
#include "tensor/evaluator.h"

namespace tercel {

/// Traces and plans one program for one backend, once for each signature. Thread-safe.
///
/// Inputs are by position, and are checked against the program's declarations.
class Planner {
 public:
  Planner(std::shared_ptr<const Program> program, std::shared_ptr<const Backend> backend,
          std::vector<Feedback> feedback = {}, int64_t cache_bytes = default_cache_bytes,
          int threads = 1, gpu::Device* home = nullptr);

  /// Takes no lock and allocates nothing if this thread's last calls had the same signature.
  std::shared_ptr<const Specialization> specialize(const Arguments& arguments);

  /// Plans for inputs that have no elements, unless the plan would depend on their elements.
  void plan_ahead(const Arguments& arguments);

  /// Runs a program that has no single plan, and gives its outputs wherever they lie.
  std::vector<Value> execute(const Arguments& arguments, Observer* observer = nullptr);
  /// The same for inputs of any kind, which the caller has checked.
  std::vector<Value> execute(const LazyValues& inputs, Observer* observer = nullptr);

  const Program& program() const { return *program_; }
  std::span<const Feedback> feedback() const { return feedback_; }
  gpu::Device* home() const { return executor_.home(); }
  Evaluator& evaluator() { return evaluator_; }

 private:
  using Cache = PlanCache<Specialization>;

  Cache::Result look_up(const Arguments& arguments);
  std::shared_ptr<const Specialization> plan(const Arguments& arguments,
                                             const std::vector<Tensor>& tensors);
  std::vector<Tensor> filled_parts(std::vector<Tensor> buffers, const Arguments& arguments) const;
  std::vector<Tensor> trace(Tracer& tracer, std::span<const Tensor> inputs) const;
  void check_outputs(const LazyValues& outputs) const;

  const uint64_t id_;
  std::shared_ptr<const Program> program_;
  std::vector<Feedback> feedback_;
  const int64_t weight_bytes_;
  Evaluator evaluator_;
  Cache signatures_;
  Executor executor_;
  /// Whether a trace of the whole program is known to be in vain, or was once.
  std::atomic<bool> is_cut_;
};

}  // namespace tercel
