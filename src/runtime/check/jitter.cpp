#include "runtime/check/jitter.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <random>

namespace tercel {
namespace {

// 256 times the rounding of one operation, since a long sum or Winograd's transform has about that.
constexpr double f32_error = 0x1p-16;
constexpr double f64_error = 0x1p-45;
constexpr double bf16_error = 0x1p-8;

bool is_product(const Tensor& x) {
  return is<kind::MatMul, kind::Conv, kind::Attention, kind::Lstm, kind::Gru, kind::BlockMatMul>(x);
}

/// Whether it only picks or moves elements, or is the same code on every backend.
bool is_exact(const Tensor& x) {
  using enum UnaryFunction;
  using enum BinaryFunction;
  const auto is_any = [&](auto... functions) { return (is(x, functions) || ...); };
  if (const auto* reduce = as<kind::Reduce>(x)) {
    return reduce->function == ReduceFunction::max || reduce->function == ReduceFunction::min;
  }
  if (const auto* pool = as<kind::Pool>(x)) return pool->function == kind::Pool::Function::max;
  return inputs_of(x).empty() || is_view(x) ||
         is<kind::Concat, kind::Update, kind::Pad, kind::Gather, kind::Select, kind::Cast,
            kind::ArgSort, kind::Custom>(x) ||
         is_any(abs, negative, sign, floor, ceil, round, isnan, clip, maximum, minimum, equal, less,
                less_equal);
}

/// A whole number or a short fraction is most likely exact: a count, a position or a mask.
bool is_round(double value) {
  constexpr uint64_t all_but_11_bits = (uint64_t{1} << 41) - 1;
  return value == std::trunc(value) || (std::bit_cast<uint64_t>(value) & all_but_11_bits) == 0;
}

template <class T>
void add_errors(const Array& exact, const Array& result, double size, uint64_t seed) {
  std::mt19937_64 random(seed);
  std::ranges::transform(exact.values<const T>(), result.values<T>().begin(), [&](T value) {
    const auto moved = static_cast<T>(value * (random() % 2 == 0 ? 1 + size : 1 - size));
    return is_round(value) || !std::isfinite(moved) ? value : moved;
  });
}

/// `size` is for f32, and its sign turns every error around.
Tensor with_errors(const Tensor& x, double size, uint64_t seed) {
  if (x.dtype() != DType::f32 && x.dtype() != DType::f64) return x;
  const auto compute = [=](std::span<const Array> operands, const Array& result, int) {
    if (result.dtype() == DType::f32) {
      add_errors<float>(operands[0], result, size, seed);
    } else {
      add_errors<double>(operands[0], result, std::copysign(f64_error, size), seed);
    }
  };
  const CustomKernel kernel{"jitter", Fingerprint::unique(), compute};
  return apply_kernel(std::make_shared<CustomKernel>(kernel), {x}, x.dtype(), x.shape());
}

}  // namespace

Graph jittered(const Graph& graph, int trial, bool allows_bf16) {
  std::mt19937_64 seeds(trial / 2);
  const double sign = trial % 2 == 0 ? 1 : -1;
  return transform(graph, [&](const Tensor& x, int) {
    if (is_exact(x)) return x;
    const double size = allows_bf16 && is_product(x) ? bf16_error : f32_error;
    std::vector<Tensor> operands = inputs_of(x);
    for (Tensor& operand : operands) operand = with_errors(operand, sign * size, seeds());
    return with_errors(with_inputs(x, std::move(operands)), sign * f32_error, seeds());
  });
}

}  // namespace tercel
