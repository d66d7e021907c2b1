#pragma once

#include <functional>
#include <span>
#include <unordered_map>
#include <vector>

#include "program/host_values.h"
#include "program/program.h"
#include "tercel/error.h"

namespace tercel {

/// Runs a program once, over lazy tensors, which records its graph.
///
/// An operator may need the elements of a tensor. Where the host cannot work them out, the trace is
/// cut: all that is pending goes to `compute`, and the rest of the graph builds on the results.
class Interpreter {
 public:
  using Compute = std::function<std::vector<Array>(std::span<const Tensor>)>;

  Interpreter(const Program& program, Compute compute)
      : program_(program),
        compute_(std::move(compute)),
        values_(program.constants.begin(), program.constants.end()) {}

  /// The program's outputs. `inputs` follows its body's; an optional one may be left out.
  std::vector<Tensor> run(std::span<const Tensor> inputs);

  /// The inputs whose elements, and not only shapes, the trace holds for.
  const std::vector<Tensor>& steering_inputs() const { return host_values_.inputs_read(); }

 private:
  friend class Call;

  void run_step(const Step& step);
  template <class Results>
  void store_results(const Step& step, Results results);
  [[noreturn]] void fail_in(const Step& step, const Error& error) const;

  Array read(const Tensor& x);
  Tensor result(Array array);
  Array cut(const Tensor& x);
  Tensor rebased(const Tensor& x);
  void rebase_pending();

  const Program& program_;
  Compute compute_;
  LazyValues values_;  // by slot
  HostValues host_values_;
  /// The slots that were filled since the last cut.
  std::vector<Slot> pending_;
  /// What stands for a tensor from before a cut, until the step that made the cut ends.
  std::unordered_map<Fingerprint, Tensor> replacements_;
};

}  // namespace tercel
