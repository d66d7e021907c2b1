#include "tercel/evaluate.h"

#include "core/boundary.h"
#include "tensor/cpu_device.h"
#include "tensor/evaluator.h"

namespace tercel {

std::vector<Array> evaluate(std::span<const Tensor> tensors) {
  return at_boundary([&] {
    // Never destroyed, since other threads may still be using it when main() returns.
    static auto* const evaluator = new Evaluator(make_cpu_backend(default_cpu_options()));
    std::vector<Array> results = evaluator->evaluate(tensors);
    for (Array& result : results) {
      if (result.dtype() == DType::string)
        result = result.clone();  // or the tensors would own them
    }
    return results;
  });
}

Array evaluate(const Tensor& tensor) { return evaluate(std::span(&tensor, 1)).front(); }

}  // namespace tercel
