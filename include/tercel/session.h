#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tercel/array.h"
#include "tercel/report.h"
#include "tercel/value.h"

namespace tercel {

class Model;

struct SessionOptions {
  /// "cpu", "opencl[:N]", "cuda[:N]", "gpu" or "auto": see `devices`. Or one that a plug-in names.
  std::string device = "cpu";
  /// By default, as many as the affinity mask and the cgroup quota allow.
  std::optional<int> threads;
  /// "native" computes in the model's own types; "bf16" allows less, and so do "fp16" and "tf32" on
  /// CUDA.
  std::string precision = "native";
  /// "native" is Tercel's own, "reference" is the plain evaluator, and others are plug-ins: see
  /// `backends`. If it is empty, the first valid one that can prepare the model is used. "fastest"
  /// times the valid ones, and keeps the quickest that agrees with the reference.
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
  /// Whether a named backend must be among the model's valid ones. If not, there is a warning.
  bool check_backend = true;
  /// Settings for plug-ins, such as {"openvino.CACHE_DIR", "cache"}: a backend, a dot, and its key.
  std::map<std::string, std::string> backend_options;
  /// Is called within `prepare`. By default, warnings go to stderr.
  std::function<void(std::string_view)> on_warning;
};

/// Arrays by name, in order.
using NamedArrays = std::vector<std::pair<std::string, Array>>;

/// The times of recorded runs, in seconds. All are 0 if there was none.
struct RunTimes {
  int64_t iterations = 0;
  int64_t warmup_iter = 0;  ///< The first fifth, which the average and the percentiles leave out.
  double total_time = 0;
  double warmup_time = 0;
  double remain_time = 0;  ///< Of the runs after those.
  double avg_time = 0;
  /// Past 50,000 runs, these come from evenly spaced samples.
  double p50_time = 0;
  double p90_time = 0;
  double p99_time = 0;

  /// Whether there were fewer than 10 runs, which is too few to go by.
  bool too_few_runs() const { return iterations < 10; }
};

struct SessionStats : RunTimes {
  std::string device;
  std::string backend;
  std::string backend_reason;  ///< Why that one, and what kept each other candidate out.
  int threads = 0;
  int64_t plans_made = 0;  ///< By the session and its clones, which share them.
};

/// A report of a few lines.
std::string describe(const SessionStats& stats);

/// A model made ready for a device. Any number of threads may run it at once; if it has
/// state, they take turns.
class Session {
 public:
  struct State;
  explicit Session(std::shared_ptr<State> state) : state_(std::move(state)) {}

  const Model& model() const;
  /// Those that it was prepared with, without `on_warning`.
  const SessionOptions& options() const;

  /// Gives the outputs in the model's order, apart from those that are state. The caller owns them.
  /// If any input is on a GPU, they are on the session's GPU.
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
  friend class Binding;

  std::shared_ptr<State> state_;
};

}  // namespace tercel
