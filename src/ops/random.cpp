#include "ops/random.h"

#include <unistd.h>

#include <bit>
#include <cmath>
#include <numbers>
#include <random>

#include "core/fail.h"
#include "core/fingerprint.h"
#include "ops/axes.h"
#include "ops/indexing.h"
#include "ops/precision.h"

namespace tercel::ops {
namespace {

/// The low `count` bits of each word, as a fraction of 1.
Tensor fraction(const Tensor& words, int count, DType dtype) {
  const double range = std::ldexp(1, count);
  // Signed integers are the ones that processors convert quickly.
  return cast(cast(bitwise_and(words, range - 1), DType::i32), dtype) * (1 / range);
}

int significant_bits(DType dtype) {
  if (dtype == DType::bf16) return 8;
  return dtype == DType::f16 ? 11 : 24;
}

void require_float(DType dtype) {
  require(is_float(dtype), "a continuous distribution gives floats, not {}", dtype);
}

}  // namespace

// The process's number is mixed in, or a forked child would repeat its parent's numbers.
uint64_t process_seed() {
  static const uint64_t entropy = uint64_t{std::random_device()()} << 32 | std::random_device()();
  return fingerprint_of(entropy, getpid()).low;
}

Array random_key(uint64_t seed, uint64_t draw) { return Array::of<uint64_t>({2}, {seed, draw}); }

Tensor uniform(const Tensor& key, DType dtype, const Shape& shape) {
  require_float(dtype);
  if (dtype != DType::f64) {
    return cast(fraction(random_bits(key, shape), significant_bits(dtype), DType::f32), dtype);
  }
  const Tensor words = random_bits(key, {2, element_count(shape)});
  const Tensor coarse = fraction(select(words, 0, 0), 26, dtype);
  return reshape(coarse + fraction(select(words, 0, 1), 27, dtype) * 0x1p-26, shape);
}

// Box and Muller's transform.
Tensor normal(const Tensor& key, DType dtype, const Shape& shape) {
  require_float(dtype);
  const Tensor pairs =
      uniform(key, dtype == DType::f64 ? dtype : DType::f32, {2, element_count(shape)});
  const Tensor radius = sqrt(-2 * log(1 - select(pairs, 0, 0)));
  return cast(reshape(radius * cos(2 * std::numbers::pi * select(pairs, 0, 1)), shape), dtype);
}

Tensor bernoulli(const Tensor& key, const Tensor& probabilities) {
  const Tensor wide = widened(probabilities);
  return less(uniform(key, wide.dtype(), wide.shape()), wide);
}

// Each draw is a binary search in the running totals, for the first that exceeds it.
Tensor categorical(const Tensor& key, const Tensor& logits, int64_t count) {
  require(logits.rank() == 2 && logits.extent(1) > 0,
          "logits must be [batch, classes], with at least one class, not {}", logits.shape());
  const int64_t last = logits.extent(1) - 1;
  const Tensor totals = cumulative_sum(cast(softmax(widened(logits), 1), DType::f64), 1);
  const Shape shape{logits.extent(0), count};
  const Tensor targets = uniform(key, DType::f64, shape) * slice(totals, 1, last, 1);
  Tensor classes = full(DType::i64, shape, 0);
  for (uint64_t step = std::bit_floor<uint64_t>(last); step > 0; step /= 2) {
    const Tensor next = minimum(classes + static_cast<double>(step), last);
    classes = where(less_equal(take_along_axis(totals, next - 1, 1), targets), next, classes);
  }
  return classes;
}

Dropped dropout(const Tensor& key, const Tensor& x, double ratio) {
  require(ratio >= 0 && ratio < 1, "a dropout ratio must be in [0, 1), not {}", ratio);
  const Tensor kept = bernoulli(key, full(DType::f32, x.shape(), 1 - ratio));
  const Tensor wide = widened(x);
  return {cast(wide * cast(kept, wide.dtype()) * (1 / (1 - ratio)), x.dtype()), kept};
}

}  // namespace tercel::ops
