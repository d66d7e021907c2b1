#include <array>
#include <bit>

#include "core/fail.h"
#include "graph/numbers.h"
#include "tercel/functions.h"

namespace tercel {

Tensor placeholder(DType dtype, const Shape& shape) {
  return make_node(kind::Input{Fingerprint::unique()}, {}, dtype, shape);
}

Tensor data(Array array) {
  require(array.has_value(), "a tensor needs an array that holds a value");
  const DType dtype = array.dtype();
  const Shape shape = array.shape();
  return make_node(kind::Input{Fingerprint::unique(), std::move(array)}, {}, dtype, shape);
}

Tensor constant(std::shared_ptr<const Weight> weight) {
  const Weight& described = *weight;
  return make_node(kind::Constant{std::move(weight)}, {}, described.dtype(), described.shape());
}

Tensor constant(Array array) {
  if (array.device_memory() != nullptr) array = array.on_host();
  return constant(std::make_shared<Weight>(std::move(array)));
}

Tensor scalar(DType dtype, double value) { return constant(Array::scalar(dtype, value)); }

Tensor shared_number(DType dtype, double value) {
  struct Recent {
    uint64_t bits;
    Tensor number;
  };
  thread_local std::array<Recent, 64> recents{};
  const auto bits = std::bit_cast<uint64_t>(value);
  constexpr uint64_t golden_ratio = 0x9E3779B97F4A7C15;
  Recent& recent = recents[(bits ^ bits >> 32 ^ static_cast<uint64_t>(dtype)) * golden_ratio >> 58];
  if (!recent.number || recent.bits != bits || recent.number.dtype() != dtype) {
    recent = {bits, scalar(dtype, value)};
    life_of(recent.number).detached = true;
  }
  return recent.number;
}

Tensor full(DType dtype, const Shape& shape, double value) {
  return broadcast_to(scalar(dtype, value), shape);
}

Tensor iota(int64_t count) { return make_node(kind::Iota{}, {}, DType::i64, {count}); }

Tensor random_bits(const Tensor& key, const Shape& shape) {
  require(key.dtype() == DType::u64 && key.shape() == Shape{2},
          "a random key is uint64 [2], not {} {}", key.dtype(), key.shape());
  return make_node(kind::RandomBits{}, {key}, DType::u32, shape);
}

}  // namespace tercel
