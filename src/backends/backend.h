#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "graph/graph.h"
#include "passes/rewrite.h"
#include "tercel/report.h"

namespace tercel {

/// A graph made ready to run. Plans never change, and any number of threads may run one.
class Plan {
 public:
  Plan() = default;
  Plan(const Plan&) = delete;
  Plan& operator=(const Plan&) = delete;
  virtual ~Plan() = default;

  /// The arrays have the types and shapes of the graph's inputs and outputs, and no output overlaps
  /// another array, with one exception. An output that is an `Update` of an input may be that very
  /// array, if nothing else reads the positions that it replaces.
  ///
  /// Unless `kernel_seconds` is empty, it receives the time of each kernel in `report()`.
  virtual void run(std::span<const Array> inputs, std::span<const Array> outputs,
                   std::span<double> kernel_seconds) const = 0;

  virtual PlanReport report() const = 0;

  /// About how much memory would be freed with it, leaving out weights that other plans share.
  virtual int64_t footprint() const = 0;
  /// The part of that which is weights, as opposed to what follows from the shapes.
  virtual int64_t packed_bytes() const { return 0; }
};

/// Graph in, plan out. Thread-safe. The plans of one backend share its working memory.
class Backend {
 public:
  Backend() = default;
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  /// A plan holds no `Input`'s elements, so it may outlive the arrays that were traced.
  virtual std::shared_ptr<const Plan> compile(const Graph& graph) const = 0;
};

/// Runs the graph as it is, node by node, on the reference evaluator.
std::shared_ptr<const Backend> make_reference_backend();

struct CpuOptions {
  int threads = 1;
  /// One of `cpu_instruction_sets()`, or empty for the best.
  std::string instruction_set;
  RewriteOptions rewrites;
  /// Whether products may round their operands to bfloat16, where that is faster.
  bool allows_bf16 = false;
  /// Whether a kernel may do the work of several nodes.
  bool fuses = true;
  /// Whether buffers that are not needed at the same time may overlap.
  bool shares_buffers = true;
};

/// The compiled instruction sets that this processor has, best first.
std::vector<std::string> cpu_instruction_sets();

/// Folded and packed weights are shared by all CPU plans in the process, and go with the last one.
std::shared_ptr<const Backend> make_cpu_backend(const CpuOptions& options);

}  // namespace tercel
