#include "runtime/unroller.h"

#include <atomic>

#include "core/fail.h"
#include "program/walk.h"
#include "tensor/walk.h"
#include "tercel/compile.h"
#include "tercel/evaluate.h"

namespace tercel {
namespace {

// The user did not ask for `x` to be computed, so that must not cost them a gradient.
void keep_history(const Tensor& x) {
  const GraphLock lock;
  finish_operands_first(
      x, [](const Tensor& node) { return !is_tracked(node) || life_of(node).recorded; },
      [](const Tensor& node) { life_of(node).recorded = true; });
}

}  // namespace

Array Unroller::read(const Tensor& x) {
  require(static_cast<bool>(x), "an operand is missing");
  if (is_constant(x) && !is_tracked(x)) return host_values_.find(x).value();
  keep_history(x);
  return elements_of(x).on_host();
}

uint64_t Unroller::draw() {
  static std::atomic<uint64_t> draws = 0;
  if (is_tracing())
    fail(ErrorCode::unsupported, "a compiled function would repeat its random numbers");
  return draws++;
}

}  // namespace tercel
