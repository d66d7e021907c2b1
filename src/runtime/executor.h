#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "runtime/segment.h"

namespace tercel {

/// Does the work of a run in its place, in order to look at it.
class Observer {
 public:
  Observer() = default;
  Observer(const Observer&) = delete;
  Observer& operator=(const Observer&) = delete;
  virtual ~Observer() = default;

  virtual void run_plan(const std::shared_ptr<const Plan>& plan, std::span<const Array> inputs,
                        std::span<const Array> outputs) = 0;
  /// `run` may come back here, for the plans and the steps inside this one. It gives the results.
  virtual void run_step(const Step& step, std::span<const Array> operands,
                        const std::function<std::vector<Array>()>& run) = 0;
};

/// Runs a program that has no single plan: as segments, and steps that run by themselves between
/// them. A segment is found by its position and by what enters it, never by what ran before, so the
/// rounds of a loop share theirs. Thread-safe.
class Executor {
 public:
  /// The sizes are as for `PlanCache`.
  Executor(const Program& program, Evaluator& evaluator, int threads, gpu::Device* home,
           int64_t cache_bytes, int64_t weight_bytes)
      : program_(program),
        evaluator_(evaluator),
        threads_(threads),
        home_(home),
        segments_(cache_bytes, weight_bytes) {}

  /// The outputs share memory with nothing else.
  std::vector<Value> run(LazyValues inputs, Observer* observer = nullptr);

  /// The GPU on which values stay between segments, if any.
  gpu::Device* home() const { return home_; }

 private:
  class Run;

  const Program& program_;
  Evaluator& evaluator_;
  const int threads_;
  gpu::Device* const home_;
  PlanCache<Segment> segments_;
  std::atomic<uint64_t> draws_ = 0;
};

}  // namespace tercel
