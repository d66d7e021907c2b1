#include "formats/arguments.h"

#include <cmath>

#include "core/elements.h"
#include "core/shapes.h"
#include "graph/node.h"
#include "tercel/functions.h"

namespace tercel {
namespace {

Array single_value(const Call& call, int input) {
  const Tensor& x = call.input(input);
  require(x.size() == 1, "operand {} must have one element, not the shape {}", input, x.shape());
  return call.read(x);
}

/// ceil((limit - start) / delta), or 0 if that is negative.
int64_t range_length(const Call& call) {
  require(number_input(call, 2) != 0, "a range cannot have the step 0");
  if (is_float(call.input(0).dtype())) {
    const double distance = call.read(reshape(call.input(1) - call.input(0), {})).to_doubles()[0];
    return convert<int64_t>(std::max(std::ceil(distance / number_input(call, 2)), 0.0));
  }
  const int64_t delta = integer_input(call, 2);
  const int64_t low = integer_input(call, delta > 0 ? 0 : 1);
  const int64_t high = integer_input(call, delta > 0 ? 1 : 0);
  if (low >= high) return 0;
  const uint64_t distance = static_cast<uint64_t>(high) - static_cast<uint64_t>(low);
  const uint64_t step = delta > 0 ? delta : -static_cast<uint64_t>(delta);
  return static_cast<int64_t>((distance - 1) / step + 1);
}

}  // namespace

int64_t integer_input(const Call& call, int input) {
  return single_value(call, input).to_integers()[0];
}

double number_input(const Call& call, int input) {
  return single_value(call, input).to_doubles()[0];
}

Axes distinct_axes(const Integers& axes, int rank) {
  Axes resolved;
  for (const int64_t axis : axes) {
    require(std::ranges::count(resolved, resolve_axis(axis, rank)) == 0, "axis {} is listed twice",
            axis);
    resolved.push_back(resolve_axis(axis, rank));
  }
  return resolved;
}

// Only a trace takes what an operator works out for a constant.
bool is_traced(const Call& call) { return is_constant(call.result(Array::scalar(DType::i32, 0))); }

Tensor range_between(const Call& call) {
  const Tensor start = reshape(call.input(0), {});
  return start + cast(iota(range_length(call)), start.dtype()) * reshape(call.input(2), {});
}

}  // namespace tercel
