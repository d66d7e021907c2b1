#include "tercel/creation.h"

#include <algorithm>
#include <atomic>
#include <cmath>

#include "core/fail.h"
#include "graph/tracking.h"
#include "ops/random.h"
#include "tensor/buffers.h"
#include "tensor/pending.h"
#include "tensor/tracing.h"
#include "tensor/walk.h"
#include "tercel/device.h"

namespace tercel {
namespace {

/// What `build` gives, computed as one in eager mode.
template <class Build>
Tensor created(const Build& build) {
  return when_due([&] {
    const Deferral deferral;
    return build();
  }());
}

Tensor number(DType dtype, double value, std::string_view device) {
  return adopt(Array::scalar(dtype, value), device);
}

}  // namespace

Tensor adopt(Array array, std::string_view device) {
  require(array.has_value(), "a tensor needs an array that holds a value");
  if (device != "cpu" || is_on_gpu(array)) array = to_device(array, device);
  return make_leaf(std::move(array));
}

Tensor tensor(const Array& array, std::string_view device) {
  require(array.has_value(), "a tensor needs an array that holds a value");
  if (array.dtype() == DType::string) return adopt(array.clone(), device);
  Array copy = allocate_elements(gpu_numbered(number_named(device)), array.dtype(), array.shape());
  copy_elements(array, copy);
  return make_leaf(std::move(copy));
}

Array room_to_replace(const Tensor& x) {
  require(x && life_of(x).device != 0, "only a tensor on a GPU gives up its elements");
  {
    const GraphLock lock;
    const auto* leaf = as<kind::Input>(x);
    if (leaf != nullptr && Node::pointer_of(x).use_count() == 1 && leaf->value.is_sole_owner()) {
      return leaf->value;
    }
  }
  return allocate_elements(gpu_numbered(life_of(x).device), x.dtype(), x.shape());
}

Tensor zeros(DType dtype, const Shape& shape, std::string_view device) {
  return full(dtype, shape, 0, device);
}

Tensor ones(DType dtype, const Shape& shape, std::string_view device) {
  return full(dtype, shape, 1, device);
}

Tensor full(DType dtype, const Shape& shape, double value, std::string_view device) {
  element_count(shape);  // refuses a negative extent
  return created([&] { return broadcast_to(number(dtype, value, device), shape); });
}

Tensor eye(DType dtype, int64_t rows, int64_t columns, int64_t diagonal, std::string_view device) {
  element_count({rows, columns});
  return created([&] {
    const Tensor shift =
        adopt(Array::of<int64_t>({}, {std::clamp(diagonal, -rows, columns)}), device);
    return cast(equal(expand_dims(iota(rows), 1) + shift, iota(columns)), dtype);
  });
}

Tensor arange(DType dtype, double start, double stop, double step, std::string_view device) {
  const double count = std::max(std::ceil((stop - start) / step), 0.0);
  require(step != 0 && std::isfinite(step) && count < 0x1p48,
          "there is no range from {} to {} in steps of {}", start, stop, step);
  const bool is_whole = is_integer(dtype) && start == std::floor(start) && step == std::floor(step);
  const DType exact = is_whole ? DType::i64 : DType::f64;
  return created([&] {
    const Tensor positions = cast(iota(static_cast<int64_t>(count)), exact);
    return cast(positions * number(exact, step, device) + number(exact, start, device), dtype);
  });
}

struct Generator::State {
  std::atomic<bool> is_seeded = false;
  std::atomic<uint64_t> seed = 0;
  std::atomic<uint64_t> draws = 0;
};

Generator::Generator(uint64_t seed) : state_(std::make_shared<State>()) {
  if (Tracing* tracing = Tracing::current()) tracing->add_local(state_);
  this->seed(seed);
}

void Generator::seed(uint64_t seed) const {
  if (Tracing* tracing = Tracing::current(); tracing != nullptr && !tracing->is_local(state_)) {
    tracing->repeat({[generator = *this, seed] {
      generator.seed(seed);
      return Tensor();
    }});
    return;
  }
  state_->seed = seed;
  state_->draws = 0;
  state_->is_seeded = true;
}

Tensor Generator::next_key(std::string_view device) const {
  if (Tracing* tracing = Tracing::current(); tracing != nullptr && !tracing->is_local(state_)) {
    Tensor key = make_leaf(DType::u64, {2}, number_named(device));
    tracing->repeat(
        {[generator = *this, name = device_of(key)] { return generator.next_key(name); }, key});
    return key;
  }
  Array key = allocate_elements(DType::u64, {2});
  key.values<uint64_t>()[0] = state_->is_seeded ? state_->seed.load() : ops::process_seed();
  key.values<uint64_t>()[1] = state_->draws++;
  return adopt(std::move(key), device);
}

Generator::Generator() : state_(std::make_shared<State>()) {}

const Generator& default_generator() {
  static const auto* const generator = new Generator();
  return *generator;
}

Tensor uniform(DType dtype, const Shape& shape, double low, double high, const Generator& generator,
               std::string_view device) {
  require(low <= high && std::isfinite(high - low), "there is no uniform draw from [{}, {})", low,
          high);
  return created([&] {
    Tensor unit = ops::uniform(generator.next_key(device), dtype, shape);
    if (low == 0 && high == 1) return unit;
    // Rounding can reach the upper bound.
    const Tensor scaled =
        cast(cast(unit, dtype == DType::f64 ? dtype : DType::f32) * (high - low) + low, dtype);
    return where(less(scaled, high), scaled, low);
  });
}

Tensor randn(DType dtype, const Shape& shape, const Generator& generator, std::string_view device) {
  return created([&] { return ops::normal(generator.next_key(device), dtype, shape); });
}

}  // namespace tercel
