#pragma once

#include <memory>
#include <span>
#include <vector>

#include "program/interpreter.h"
#include "runtime/specialization.h"
#include "tensor/evaluator.h"

namespace tercel {

/// Traces and plans one program for one backend, once for each signature. Thread-safe.
///
/// Inputs are by position, and are checked against the program's declarations.
class Planner {
 public:
  Planner(std::shared_ptr<const Program> program, std::shared_ptr<const Backend> backend,
          int64_t cache_bytes = default_cache_bytes);

  /// Takes no lock and allocates nothing if this thread's last calls had the same signature.
  std::shared_ptr<const Specialization> specialize(std::span<const Array> inputs);

  /// Plans for inputs that have no elements, unless the plan would depend on their elements.
  void plan_ahead(std::span<const Array> inputs);

  /// Runs a program that has no single plan, and gives its outputs. Each piece goes to `compute`.
  std::vector<Array> interpret(std::span<const Array> inputs,
                               const Interpreter::Compute& compute) const;

  Evaluator& evaluator() { return evaluator_; }

 private:
  using Cache = PlanCache<Specialization>;

  Cache::Result look_up(std::span<const Array> inputs);
  std::shared_ptr<const Specialization> plan(std::span<const Array> inputs,
                                             std::span<const Tensor> tensors);
  std::vector<Tensor> trace(Interpreter& interpreter, std::span<const Array> inputs,
                            std::span<const Tensor> tensors) const;

  const uint64_t id_;
  std::shared_ptr<const Program> program_;
  Evaluator evaluator_;
  Cache signatures_;
};

}  // namespace tercel
