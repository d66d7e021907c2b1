#pragma once

#include <vector>

#include "graph/node.h"

namespace tercel {

/// Calls `finish` on `root` and on what it depends on, operands first and without recursion. It
/// stops at tensors that are `done`, which each must be once it is finished.
template <class Done, class Finish>
void finish_operands_first(const Tensor& root, const Done& done, const Finish& finish) {
  struct Visit {
    const Tensor* tensor;
    size_t next_operand;
  };
  if (done(root)) return;
  for (std::vector<Visit> path{{&root, 0}}; !path.empty();) {
    const Tensor& x = *path.back().tensor;
    if (const size_t operand = path.back().next_operand++; operand == inputs_of(x).size()) {
      finish(x);
      path.pop_back();
    } else if (!done(input_of(x, operand))) {
      path.push_back({&input_of(x, operand), 0});
    }
  }
}

}  // namespace tercel
