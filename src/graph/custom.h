#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "core/fingerprint.h"
#include "tercel/tensor.h"

namespace tercel {

/// An operation that the IR has no kind for, as code that runs on the host. It stays inside a plan,
/// so it suits anything whose result has a shape that follows from its operands' shapes.
struct CustomKernel {
  /// Fills `result`, which is not empty. It is thread-safe, and may itself use `threads` threads.
  using Compute =
      std::function<void(std::span<const Array> operands, const Array& result, int threads)>;

  /// From the gradient at the result, gives that at each operand, or no tensor.
  using Gradient = std::function<std::vector<Tensor>(std::span<const Tensor> operands,
                                                     const Tensor& result, const Tensor& seed)>;

  std::string name;
  /// Equal only for kernels that compute the same function: of the name and all that `compute`
  /// captures, or unique for a kernel that is made once for its model.
  Fingerprint identity;
  Compute compute;
  /// These are optional.
  Gradient gradient;
  std::string opencl;
  std::string cuda;
  /// For those sources: the shapes and types of a user's results. Those of the node's own type lie
  /// end to end in it.
  std::vector<std::pair<DType, Shape>> results;
  /// Whether each row of the result reads only the same row of the first operand.
  bool keeps_rows_apart = false;
};

Tensor apply_kernel(std::shared_ptr<const CustomKernel> kernel, std::vector<Tensor> operands,
                    DType dtype, const Shape& shape);

}  // namespace tercel
