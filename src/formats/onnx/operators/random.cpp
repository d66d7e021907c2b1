// Operators that draw random numbers: new ones on each run, from the same plans.

#include "ops/random.h"

#include <bit>

#include "formats/onnx/operators/arguments.h"
#include "formats/onnx/operators/families.h"
#include "ops/precision.h"

namespace tercel::onnx {
namespace {

/// The attribute "seed" is a `Seed`: a float in all operators but Dropout.
template <class Seed = float>
Tensor next_key(const Call& call) {
  const auto* seed = call.find_attribute<Seed>("seed");
  const uint64_t bits =
      seed != nullptr ? std::bit_cast<uint64_t>(static_cast<double>(*seed)) : ops::process_seed();
  return call.result(ops::random_key(bits, call.draw()));
}

Tensor uniform(const Call& call, DType dtype, const Shape& shape) {
  const double low = call.attribute("low", 0.0F);
  const double high = call.attribute("high", 1.0F);
  return cast(ops::widened(ops::uniform(next_key(call), dtype, shape)) * (high - low) + low, dtype);
}

Tensor normal(const Call& call, DType dtype, const Shape& shape) {
  const Tensor standard = ops::widened(ops::normal(next_key(call), dtype, shape));
  return cast(standard * call.attribute("scale", 1.0F) + call.attribute("mean", 0.0F), dtype);
}

using Distribution = Tensor (*)(const Call&, DType, const Shape&);

template <Distribution distribution>
Tensor of_stated_shape(const Call& call) {
  return distribution(call, type_attribute(call, "dtype", DType::f32),
                      Shape(call.attribute<Integers>("shape")));
}

template <Distribution distribution>
Tensor like_input(const Call& call) {
  const Tensor& x = call.input(0);
  return distribution(call, type_attribute(call, "dtype", x.dtype()), x.shape());
}

Tensor bernoulli(const Call& call) {
  const Tensor& x = call.input(0);
  return cast(ops::bernoulli(next_key(call), x), type_attribute(call, "dtype", x.dtype()));
}

Tensor multinomial(const Call& call) {
  return cast(ops::categorical(next_key(call), call.input(0), call.integer("sample_size", 1)),
              type_attribute(call, "dtype", DType::i32));
}

std::vector<Tensor> dropout(const Call& call) {
  const Tensor& x = call.input(0);
  if (call.has_input(2) && integer_input(call, 2) != 0) {
    if (const double ratio = call.has_input(1) ? number_input(call, 1) : 0.5; ratio != 0) {
      const auto [result, kept] = ops::dropout(next_key<int64_t>(call), x, ratio);
      return {result, kept};
    }
  }
  return {x, full(call.version() < 10 ? x.dtype() : DType::boolean, x.shape(), 1)};
}

}  // namespace

Family random_operators() {
  return {
      {"Bernoulli", bernoulli},
      {"Dropout", dropout},
      {"Multinomial", multinomial},
      {"RandomNormal", of_stated_shape<normal>},
      {"RandomNormalLike", like_input<normal>},
      {"RandomUniform", of_stated_shape<uniform>},
      {"RandomUniformLike", like_input<uniform>},
  };
}

}  // namespace tercel::onnx
