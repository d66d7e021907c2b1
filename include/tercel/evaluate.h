#pragma once

// Computing tensors. Any thread may build on, compute or differentiate any tensor at any time.

#include <iosfwd>
#include <span>
#include <string>
#include <vector>

#include "tercel/array.h"
#include "tercel/report.h"
#include "tercel/tensor.h"

namespace tercel {

/// Computes tensors together, in one plan. Each keeps its elements from then on, as does any tensor
/// on the way that is still held, unless that is a short elementwise chain, met for the first time.
/// It drops its history unless that was recorded. A graph that differs from an earlier one only in
/// its elements reuses that one's plan.
void compute(std::span<const Tensor> tensors);
void compute(const Tensor& tensor);

bool is_computed(const Tensor& tensor);

/// The tensor's own elements, computed if need be. They must not be written to.
Array elements_of(const Tensor& tensor);

/// The values of tensors, in new arrays. They may not depend on a `placeholder`. One that is built
/// on `data` and constants alone is computed afresh each time; any other is as after `compute`.
std::vector<Array> evaluate(std::span<const Tensor> tensors);
Array evaluate(const Tensor& tensor);

/// Such as "tensor([1, 2.5], dtype=float32)". It computes the tensor, and leaves out the middle of
/// a large one. One that depends on a placeholder shows its type and shape.
std::string to_string(const Tensor& tensor);
std::ostream& operator<<(std::ostream& stream, const Tensor& tensor);

/// What computing some tensors would take under this thread's modes.
struct GraphReport {
  PlanReport plan;
  int64_t kernels_saved = 0;  ///< Against the same without fusion.
  int64_t bytes_saved = 0;    ///< Of the arena, against neither fusion nor shared buffers.
};

/// Plans, but computes nothing.
GraphReport report_graph(std::span<const Tensor> tensors);

/// The operations behind some tensors, in Graphviz's DOT language. It computes nothing. `names`
/// label the first of the tensors.
std::string plot_graph(std::span<const Tensor> tensors, std::span<const std::string> names = {});

/// Totals of this thread's work on tensors.
struct TensorStats {
  int64_t plans_run = 0;
  int64_t plans_made = 0;
  int64_t buffers_allocated = 0;  ///< For tensors' elements, not counting those that were reused.
};

TensorStats tensor_stats();

}  // namespace tercel
