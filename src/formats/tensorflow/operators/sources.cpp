// Operators that make tensors out of little or nothing.

#include <bit>

#include "formats/tensorflow/operators/arguments.h"
#include "formats/tensorflow/operators/families.h"
#include "ops/axes.h"
#include "ops/random.h"

namespace tercel::tensorflow {
namespace {

Tensor fill(const Call& call) { return broadcast_to(scalar_input(call, 1), shape_input(call, 0)); }
Tensor zeros(const Call& call) {
  return broadcast_to(ops::zero_of(type_attribute(call, "dtype")), shape_input(call, 0));
}
Tensor zeros_like(const Tensor& x) { return broadcast_to(ops::zero_of(x.dtype()), x.shape()); }
Tensor ones_like(const Tensor& x) { return full(x.dtype(), x.shape(), 1); }

/// What a branch gives in place of a value that the other keeps for gradients.
LazyValues nothing(const Call& /*call*/) { return {LazyValue()}; }

Tensor evenly_spaced(const Call& call) {
  const int64_t count = element_count({integer_input(call, 2)});
  const Tensor start = scalar_input(call, 0);
  const Tensor step =
      (scalar_input(call, 1) - start) / static_cast<double>(std::max<int64_t>(count - 1, 1));
  return start + cast(iota(count), start.dtype()) * step;
}

/// The numbers follow the seeds, but are not TensorFlow's.
Tensor next_key(const Call& call) {
  const auto seed = std::rotl(static_cast<uint64_t>(call.integer("seed", 0)), 32) ^
                    static_cast<uint64_t>(call.integer("seed2", 0));
  return call.result(ops::random_key(seed != 0 ? seed : ops::process_seed(), call.draw()));
}

template <Tensor (*distribution)(const Tensor&, DType, const Shape&)>
Tensor random_floats(const Call& call) {
  return distribution(next_key(call), type_attribute(call, "dtype"), shape_input(call, 0));
}

Tensor random_integers(const Call& call) {
  const Tensor low = scalar_input(call, 1);
  const Tensor count = cast(scalar_input(call, 2), DType::f64) - cast(low, DType::f64);
  return low +
         cast(ops::uniform(next_key(call), DType::f64, shape_input(call, 0)) * count, low.dtype());
}

Tensor random_classes(const Call& call) {
  return cast(ops::categorical(next_key(call), call.input(0), integer_input(call, 1)),
              type_attribute(call, "output_dtype", DType::i64));
}

}  // namespace

Family source_operators() {
  return {
      {"Empty", zeros},
      {"FakeParam", nothing},
      {"Fill", fill},
      {"LinSpace", evenly_spaced},
      {"Multinomial", random_classes},
      {"OnesLike", unary<ones_like>},
      {"OptionalNone", nothing},
      {"RandomStandardNormal", random_floats<ops::normal>},
      {"RandomUniform", random_floats<ops::uniform>},
      {"RandomUniformInt", random_integers},
      {"Range", range_between},
      {"ZerosLike", unary<zeros_like>},
  };
}

}  // namespace tercel::tensorflow
