// Operators that make tensors out of little or nothing.

#include <cmath>

#include "core/elements.h"
#include "formats/openvino/operators/attributes.h"
#include "formats/openvino/operators/families.h"
#include "ops/indexing.h"
#include "ops/precision.h"
#include "ops/random.h"

namespace tercel::openvino {
namespace {

Tensor range(const Call& call) {
  const DType dtype = element_type(call, "output_type", call.input(0).dtype());
  const auto is_as_wanted = [&](const Tensor& x) { return x.dtype() == dtype; };
  if (std::ranges::all_of(call.inputs(), is_as_wanted)) return range_between(call);
  const auto bound = [&](int input) {
    return is_float(dtype) ? number_input(call, input) : std::trunc(number_input(call, input));
  };
  require(bound(2) != 0, "a range cannot have the step 0");
  const auto count = convert<int64_t>(std::max(std::ceil((bound(1) - bound(0)) / bound(2)), 0.0));
  const DType exact = is_float(dtype) ? DType::f64 : DType::i64;
  return cast(cast(iota(count), exact) * bound(2) + bound(0), dtype);
}

Tensor eye(const Call& call) {
  const int64_t rows = integer_input(call, 0);
  const int64_t columns = integer_input(call, 1);
  Shape shape(call.has_input(3) ? call.integers(3) : Integers());
  shape.push_back(rows);
  shape.push_back(columns);
  const Tensor diagonal = cast(reshape(call.input(2), {}), DType::i64);
  const Tensor ones = equal(iota(columns) - expand_dims(iota(rows), 1), diagonal);
  return broadcast_to(cast(ones, element_type(call, "output_type")), shape);
}

Tensor one_hot(const Call& call) {
  Tensor indices = cast(call.input(0), DType::i64);
  const int64_t depth = integer_input(call, 1);
  if (mode<bool>(call, "negative_indices_mode",
                 {{"ignore_negative", false}, {"normalize", true}})) {
    indices = where(less(indices, 0), indices + depth, indices);
  }
  return ops::one_hot(indices, depth, integer(call, "axis"), call.input(2), call.input(3));
}

Tensor next_key(const Call& call) {
  const auto seed = [&](std::string_view name) {
    return std::hash<std::string>()(word(call, name));
  };
  const bool is_seeded = number(call, "global_seed", 0) != 0 || number(call, "op_seed", 0) != 0;
  return call.result(ops::random_key(
      is_seeded ? 31 * seed("global_seed") + seed("op_seed") : ops::process_seed(), call.draw()));
}

Tensor random_uniform(const Call& call) {
  const DType dtype = element_type(call, "output_type");
  const DType drawn = is_float(dtype) ? dtype : DType::f64;
  const Tensor unit = ops::widened(ops::uniform(next_key(call), drawn, Shape(call.integers(0))));
  const auto bound = [&](int input) { return cast(reshape(call.input(input), {}), unit.dtype()); };
  const Tensor y = unit * (bound(2) - bound(1)) + bound(1);
  return cast(is_float(dtype) ? y : floor(y), dtype);
}

Tensor multinomial(const Call& call) {
  const Tensor logits =
      is_set(call, "log_probs") ? ops::widened(call.input(0)) : log(ops::widened(call.input(0)));
  const int64_t count = integer_input(call, 1);
  const DType dtype = element_type(call, "convert_type", DType::i64);
  if (is_set(call, "with_replacement"))
    return cast(ops::categorical(next_key(call), logits, count), dtype);
  // The order of the logits, with Gumbel noise on them, is that of draws without replacement.
  const Tensor noise = -log(-log(ops::uniform(next_key(call), logits.dtype(), logits.shape())));
  return cast(argsort(logits + noise, -1, count, true), dtype);
}

}  // namespace

Family source_operators() {
  return {
      {"Eye", eye},        {"Multinomial", multinomial},
      {"OneHot", one_hot}, {"RandomUniform", random_uniform},
      {"Range", range},
  };
}

}  // namespace tercel::openvino
