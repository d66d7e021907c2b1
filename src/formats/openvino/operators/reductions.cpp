#include "ops/reductions.h"
#include "core/shapes.h"
#include "formats/openvino/operators/attributes.h"
#include "formats/openvino/operators/families.h"
#include "ops/indexing.h"
#include "ops/normalization.h"
#include "tercel/array_api.h"

namespace tercel::openvino {
namespace {

template <Tensor (*function)(const Tensor&, const Axes&, bool)>
Tensor reduce(const Call& call) {
  const Tensor& x = call.input(0);
  return function(x, axes_input(call, 1, x.rank()), is_set(call, "keep_dims"));
}

template <int order>
Tensor norm(const Tensor& x, const Axes& axes, bool keepdims) {
  return ops::norm(x, order, axes, keepdims);
}

Tensor all(const Tensor& x, const Axes& axes, bool keepdims) { return xp::all(x, axes, keepdims); }
Tensor any(const Tensor& x, const Axes& axes, bool keepdims) { return xp::any(x, axes, keepdims); }

std::vector<Tensor> top_k(const Call& call) {
  const Tensor& x = call.input(0);
  const int64_t axis = integer(call, "axis");
  const int64_t k = std::min(integer_input(call, 1), x.extent(axis));
  Tensor positions = argsort(x, axis, k, mode<bool>(call, "mode", {{"max", true}, {"min", false}}));
  if (mode<bool>(call, "sort", {{"value", false}, {"none", false}, {"index", true}})) {
    positions = xp::sort(positions, axis);
  }
  return {ops::take_along_axis(x, positions, axis),
          cast(positions, element_type(call, "index_element_type", DType::i32))};
}

Tensor running_sum(const Call& call) {
  return ops::running_sum(
      call.input(0), call.has_input(1) ? integer_input(call, 1) : 0,
      {.exclusive = is_set(call, "exclusive"), .reverse = is_set(call, "reverse")});
}

}  // namespace

Family reduction_operators() {
  return {
      {"CumSum", running_sum},
      {"ReduceL1", reduce<norm<1>>},
      {"ReduceL2", reduce<norm<2>>},
      {"ReduceLogicalAnd", reduce<all>},
      {"ReduceLogicalOr", reduce<any>},
      {"ReduceMax", reduce<max>},
      {"ReduceMean", reduce<mean>},
      {"ReduceMin", reduce<min>},
      {"ReduceProd", reduce<prod>},
      {"ReduceSum", reduce<sum>},
      {"TopK", top_k},
  };
}

}  // namespace tercel::openvino
