#pragma once

#include "tensor/planning.h"
#include "tensor/settle.h"
#include "tercel/evaluate.h"

namespace tercel::xp {

/// The elements of a tensor that decides a shape. Unlike `compute`, this costs the tensors behind
/// it none of their history, so `y[y > 0]` has a gradient.
inline Array peek(const Tensor& x) {
  require_bound(x);
  const Walk walk({&x, 1});
  if (walk.size() == 1 || is_constant(x)) return evaluate(x);
  Array elements = Array::uninitialized(x.dtype(), x.shape());
  const BoundPlan bound = find_plan(walk, walk.roots());
  run_plan(*bound.plan, bound.inputs, {&elements, 1});
  return elements;
}

}  // namespace tercel::xp
