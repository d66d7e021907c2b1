#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "tercel/array.h"
#include "tercel/report.h"
#include "tercel/value.h"

namespace tercel {

class Model;

struct SessionOptions {
  /// "cpu", "opencl[:N]", "cuda[:N]", "gpu" or "auto": see `devices`.
  std::string device = "cpu";
  /// By default, as many as the affinity mask and the cgroup quota allow.
  std::optional<int> threads;
  /// "native" computes in the model's own types; "bf16" allows less, and so do "fp16" and "tf32" on
  /// CUDA.
  std::string precision = "native";
  /// "native" is Tercel's own, and the default; "reference" is the plain evaluator.
  std::string backend;
  /// With either of these, `prepare` plans at once. `batch` fills each input's open first axis.
  std::optional<int64_t> batch;
  std::map<std::string, Shape> shapes;
  /// Whether to keep the times of runs for `Session::stats`.
  bool record_times = false;
  /// Names of rewrite rules to leave out.
  std::vector<std::string> disabled_rules;
  /// Maps outputs to the inputs that they feed in the next run. A run that gives such an input sets
  /// the state, and one that leaves it out continues. A key/value cache grows in place.
  std::map<std::string, std::string> state;
  /// On a GPU, the most runs at once, each on a queue of its own. By default there is no limit.
  std::optional<int> queues;
  /// Whether each fused group runs on the CPU or the GPU, whichever was faster. See `Modes::fork`.
  bool fork = false;
};

/// Arrays by name, in order.
using NamedArrays = std::vector<std::pair<std::string, Array>>;

struct SessionStats {
  std::string device;
  std::string backend;
  int threads = 0;
  int64_t plans_made = 0;  ///< By the session and its clones, which share them.
  int64_t iterations = 0;  ///< Recorded runs.
  double total_time = 0;   ///< Of the recorded runs, in seconds.
};

/// A model made ready for a device. Any number of threads may run it at once; if it has
/// state, they take turns.
class Session {
 public:
  struct State;
  explicit Session(std::shared_ptr<State> state) : state_(std::move(state)) {}

  const Model& model() const;

  /// Gives the outputs in the model's order, apart from those that are state. The caller owns them.
  NamedArrays run(const NamedArrays& inputs) const;

  /// The same by position, which allocates nothing once the shapes have been seen. `inputs` follows
  /// `Model::inputs()` and then, as far as it goes, `Model::optional_inputs()`. An entry of
  /// `outputs` that holds no value receives a new array. Any other is written into: it must have
  /// the output's type and shape, and overlap no other array. The entries of state outputs stay
  /// empty.
  void run(std::span<const Array> inputs, std::span<Array> outputs) const;

  /// As `run` by name, for a model that takes or gives sequences, maps or optional values. An input
  /// of an optional type may be left out.
  NamedValues run_values(const NamedValues& inputs) const;

  /// The same by position. `inputs` is as for `run`, and the result follows `Model::outputs()`.
  std::vector<Value> run_values(std::span<const Value> inputs) const;

  /// Puts named inputs in the order that `run` takes by position. Throws on a name that is unknown,
  /// repeated or missing.
  std::vector<Array> arrange(const NamedArrays& inputs) const;

  /// Another session on the same weights and plans, with statistics of its own and a copy of the
  /// state.
  Session clone() const;

  /// A copy of the state, under the names of the inputs that it feeds. Empty before the first run.
  NamedArrays state() const;
  /// Drops the state, so that the next run is as the first.
  void reset_state() const;

  SessionStats stats() const;

  /// The kernels and the memory plan for inputs like these. The state stays as it is, here and in
  /// the next two.
  PlanReport report(const NamedArrays& inputs) const;

  /// Runs once, and gives the seconds that each kernel of `report` took.
  std::vector<double> profile(const NamedArrays& inputs) const;

  /// The optimized graph for inputs like these, one box a kernel, in Graphviz's DOT language.
  std::string to_dot(const NamedArrays& inputs) const;

 private:
  std::shared_ptr<State> state_;
};

}  // namespace tercel
