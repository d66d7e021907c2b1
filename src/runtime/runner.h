#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "runtime/feedback.h"

namespace tercel {

class Planner;
struct Arguments;

/// Where a model runs.
struct Placement {
  std::string backend;
  std::string device;
  int threads = 1;
};

/// What does a session's work: Tercel's own plans, or a plug-in. The methods are as `Session`'s.
class Runner {
 public:
  using Look = std::function<void(Planner&, const Arguments&)>;

  Runner() = default;
  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;
  virtual ~Runner() = default;

  virtual const Placement& placement() const = 0;
  virtual std::unique_ptr<Runner> clone() = 0;

  /// The count of the outputs is right, and none overlaps another array. One that holds no value
  /// may take its entry of `spares`, which is empty or as long.
  virtual void run(std::span<const Array> inputs, std::span<Array> outputs,
                   std::span<const Array> spares) = 0;

  virtual std::vector<Value> run_values(std::span<const Value> inputs) = 0;

  /// Calls `look` with the arguments that a run on these inputs would have.
  virtual void inspect(std::span<const Array> inputs, const Look& look) = 0;
  virtual int64_t plans_made() const { return 0; }

  virtual std::span<const Feedback> feedback() const { return {}; }
  virtual NamedArrays state() { return {}; }
  /// Each name is that of an input which `feedback` feeds.
  virtual void set_state(const NamedArrays&) {}
  virtual void reset_state() {}

 protected:
  /// `run_values` by way of `run`. `who` begins the error for any other value than a tensor.
  std::vector<Value> run_tensors(std::span<const Value> inputs, size_t output_count,
                                 std::string_view who);
};

}  // namespace tercel
