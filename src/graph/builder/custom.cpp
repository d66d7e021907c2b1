#include "graph/custom.h"

#include "graph/node.h"

namespace tercel {

Tensor apply_kernel(std::shared_ptr<const CustomKernel> kernel, std::vector<Tensor> operands,
                    DType dtype, const Shape& shape) {
  return make_node(kind::Custom{std::move(kernel)}, std::move(operands), dtype, shape);
}

}  // namespace tercel
