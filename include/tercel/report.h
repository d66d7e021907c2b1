#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace tercel {

/// One call in a plan.
struct KernelReport {
  std::string name;    ///< The kernel, such as "winograd".
  std::string detail;  ///< Its shapes, and what is fused into it.
  int64_t flops = 0;   ///< Of the plain algorithm; a multiply-add counts as two.
  int64_t bytes = 0;   ///< Its operands and its result, each counted once.
  /// The earlier kernels, and the plan's inputs, whose values it reads.
  std::vector<int> reads_kernels;
  std::vector<int> reads_inputs;
  std::vector<int> writes_outputs;
  std::string device = "cpu";  ///< Where it runs. A copy between the two counts as the GPU's.
};

/// A stretch of the arena, and the kernels between which it is in use.
struct BufferReport {
  int64_t offset = 0;
  int64_t bytes = 0;
  int first_kernel = 0;
  int last_kernel = 0;
};

/// What a model becomes for one set of input shapes.
struct PlanReport {
  std::vector<KernelReport> kernels;
  std::vector<BufferReport> buffers;
  int64_t arena_bytes = 0;
  int64_t constant_bytes = 0;  ///< Weights, as folded and packed.
};

}  // namespace tercel
