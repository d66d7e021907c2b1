#pragma once

#include <functional>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "tercel/tensor.h"

namespace tercel {

struct TensorType {
  DType dtype = DType::f32;
  Shape shape;
};

struct OperationDefinition {
  std::string name;

  /// The types of the results, from those of the operands. It throws if they do not fit.
  std::function<std::vector<TensorType>(std::span<const TensorType> operands)> shape_rule;

  /// Fills the results, from the operands alone, and keeps none of the arrays. It may run on any
  /// thread, and not at all for results that are empty or unused.
  std::function<void(std::span<const Array> operands, std::span<const Array> results)> cpu;

  /// Optional source for those devices; without it, `cpu` runs on copies. It is statements that run
  /// once for each `i` below the size of the first result, in any order:
  ///
  ///   out0[i] = in0[i] * in1[i % in1_size];
  ///
  /// `in0`, `in1`, ... and `out0`, ... point to row-major elements. Each has its like of
  /// `in0_type`, `in0_size`, `in0_rank` and `in0_shape[axis]`. Functions may go first, each after
  /// the word FUNCTION, and then a line of "---". Nothing checks the bounds.
  std::string opencl;
  std::string cuda;

  /// Optional. From the gradient at each result, gives that at each operand, or no tensor.
  std::function<std::vector<Tensor>(std::span<const Tensor> operands,
                                    std::span<const Tensor> results, std::span<const Tensor> seeds)>
      gradient;
};

/// A user's own operation on tensors. It runs inside plans, in every mode. Copies are the same one.
class Operation {
 public:
  /// Throws unless there are a name, a shape rule and a CPU function.
  explicit Operation(OperationDefinition definition);

  const OperationDefinition& definition() const;

  std::vector<Tensor> operator()(std::span<const Tensor> operands) const;
  std::vector<Tensor> operator()(std::initializer_list<Tensor> operands) const {
    return (*this)(std::span(operands.begin(), operands.end()));
  }

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

}  // namespace tercel
