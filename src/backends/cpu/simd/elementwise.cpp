#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/elementwise.cpp"
#include <hwy/foreach_target.h>

#include <hwy/contrib/math/math-inl.h>

#include <cmath>

#include "backends/cpu/simd/math-inl.h"
#include "backends/cpu/simd/narrow-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercel::cpu::HWY_NAMESPACE {
namespace {

/// A unary function's parameters.
struct Settings {
  explicit Settings(const UnarySettings& s)
      : alpha(splat(s.alpha)), beta(splat(s.beta)), scale(splat(s.scale)), bias(splat(s.bias)) {}

  Vector alpha;
  Vector beta;
  Vector scale;
  Vector bias;
};

// Highway's functions hold only on a range. A vector that leaves it goes to libm.
template <class Fast>
HWY_INLINE Vector within(Vector x, float low, float high, const Fast& fast, float (*exact)(float)) {
  if (HWY_LIKELY(hn::AllTrue(tag, hn::And(hn::Ge(x, splat(low)), hn::Le(x, splat(high)))))) {
    return fast();
  }
  float values[lanes];
  store(x, values);
  for (float& value : values) value = exact(value);
  return load(values);
}

template <UnaryFunction F>
HWY_INLINE Vector apply(Vector x, const Settings& settings) {
  using enum UnaryFunction;
  using Limits = std::numeric_limits<float>;
  if constexpr (F == abs) return hn::Abs(x);
  if constexpr (F == negative) return hn::Neg(x);
  if constexpr (F == floor) return hn::CopySign(hn::Floor(x), x);
  if constexpr (F == ceil) return hn::CopySign(hn::Ceil(x), x);
  if constexpr (F == round) return hn::CopySign(hn::Round(x), x);
  if constexpr (F == sqrt) return hn::Sqrt(x);
  if constexpr (F == exp) return HWY_NAMESPACE::exp(x);
  if constexpr (F == tanh) return HWY_NAMESPACE::tanh(x);
  if constexpr (F == erf) return HWY_NAMESPACE::erf(x);
  if constexpr (F == sigmoid) return HWY_NAMESPACE::sigmoid(x);
  if constexpr (F == silu) return HWY_NAMESPACE::silu(x);
  if constexpr (F == gelu) return HWY_NAMESPACE::gelu(x);
  if constexpr (F == gelu_tanh) return HWY_NAMESPACE::gelu_tanh(x);
  if constexpr (F == hard_swish) return HWY_NAMESPACE::hard_swish(x);
  if constexpr (F == clip) return HWY_NAMESPACE::clip(x, settings.alpha, settings.beta);
  if constexpr (F == leaky_relu) return hn::IfThenElse(hn::Lt(x, splat(0)), x * settings.alpha, x);
  if constexpr (F == log) {
    return within(x, Limits::min(), Limits::max(), [&] { return hn::Log(tag, x); }, logf);
  }
  if constexpr (F == sin) return within(x, -1e4, 1e4, [&] { return hn::Sin(tag, x); }, sinf);
  if constexpr (F == cos) return within(x, -1e4, 1e4, [&] { return hn::Cos(tag, x); }, cosf);
  if constexpr (F == log1p) {
    return within(x, -0.999F, Limits::max(), [&] { return hn::Log1p(tag, x); }, log1pf);
  }
  if constexpr (F == expm1) return within(x, -88, 88, [&] { return hn::Expm1(tag, x); }, expm1f);
  if constexpr (F == asin) return within(x, -1, 1, [&] { return hn::Asin(tag, x); }, asinf);
  if constexpr (F == acos) return within(x, -1, 1, [&] { return hn::Acos(tag, x); }, acosf);
  if constexpr (F == atan) return within(x, -1e30, 1e30, [&] { return hn::Atan(tag, x); }, atanf);
}

template <UnaryFunction F>
HWY_INLINE Vector apply_all(Vector x, const Settings& settings) {
  return hn::MulAdd(apply<F>(x, settings), settings.scale, settings.bias);
}

// These functions are long chains of dependent steps, too long for the processor to overlap by
// itself. The compiler weaves this many together.
constexpr int weave = 4;

/// All are loaded before any is stored, so the same address may come twice.
template <UnaryFunction F, class From, class To>
HWY_INLINE void map_woven(const From& from, const To& to, int64_t count, const Settings& settings) {
  Vector values[weave];
  TERCEL_UNROLL for (int i = 0; i < weave; ++i) values[i] = load(from(i), count);
  TERCEL_UNROLL for (Vector& value : values) value = apply_all<F>(value, settings);
  TERCEL_UNROLL for (int i = 0; i < weave; ++i) store(values[i], to(i), count);
}

template <UnaryFunction F>
HWY_NOINLINE void map_row(const float* in, float* out, int64_t length, const UnarySettings& unary) {
  const Settings settings(unary);
  for (; length >= weave * lanes;
       length -= weave * lanes, in += weave * lanes, out += weave * lanes) {
    map_woven<F>([&](int i) { return in + i * lanes; }, [&](int i) { return out + i * lanes; },
                 lanes, settings);
  }
  for (int64_t i = 0; i < length; i += lanes) {
    store(apply_all<F>(load(in + i, length - i), settings), out + i, length - i);
  }
}

template <UnaryFunction F>
void unary_loop(const ElementRun& run) {
  map_row<F>(static_cast<const float*>(run.operands[0]), static_cast<float*>(run.result), run.count,
             {static_cast<float>(run.alpha), static_cast<float>(run.beta)});
}

template <UnaryFunction F>
HWY_FLATTEN void activate(const RowSet& set, const UnarySettings& unary) {
  const Settings settings(unary);
  const auto [base, offsets, rows, columns] = set;
  const int64_t woven_rows =
      columns % lanes == 0 && columns < weave * lanes && rows >= weave ? rows : 0;
  for (int64_t r = 0; r < woven_rows; r += weave) {
    for (int64_t column = 0; column < columns; column += lanes) {
      const auto at = [&](int i) {
        return set.base + set.offsets[std::min(r + i, woven_rows - 1)] + column;
      };
      map_woven<F>(at, at, lanes, settings);
    }
  }
  for (int64_t r = woven_rows; r < rows;) {
    const int64_t first = offsets[r];
    int64_t length = 0;
    for (; r < rows && offsets[r] == first + length; ++r) length += columns;
    map_row<F>(base + first, base + first, length, unary);
  }
}

template <BinaryFunction F>
HWY_FLATTEN void binary_loop(const ElementRun& run) {
  using enum BinaryFunction;
  const auto* left = static_cast<const float*>(run.operands[0]);
  const auto* right = static_cast<const float*>(run.operands[1]);
  auto* out = static_cast<float*>(run.result);
  for_each_vector(run.count, [&](int64_t i, int64_t n) {
    const Vector a = load(left + i, n);
    const Vector b = load(right + i, n);
    if constexpr (F == add) store(a + b, out + i, n);
    if constexpr (F == subtract) store(a - b, out + i, n);
    if constexpr (F == multiply) store(a * b, out + i, n);
    if constexpr (F == divide) store(a / b, out + i, n);
    if constexpr (F == maximum) store(HWY_NAMESPACE::maximum(a, b), out + i, n);
    if constexpr (F == minimum) store(HWY_NAMESPACE::minimum(a, b), out + i, n);
  });
}

// In double precision, since the exponent magnifies the error of the logarithm.
HWY_FLATTEN void power_loop(const ElementRun& run) {
  constexpr hn::ScalableTag<double> wide;
  constexpr hn::Rebind<float, decltype(wide)> narrow;
  constexpr auto step = static_cast<int64_t>(hn::MaxLanes(wide));
  const auto* bases = static_cast<const float*>(run.operands[0]);
  const auto* exponents = static_cast<const float*>(run.operands[1]);
  auto* out = static_cast<float*>(run.result);
  const auto one_by_one = [&](int64_t first, int64_t last) {
    for (int64_t i = first; i < last; ++i) out[i] = std::pow(bases[i], exponents[i]);
  };
  const auto number = [&](double value) { return hn::Set(wide, value); };
  int64_t i = 0;
  for (; i + step <= run.count; i += step) {
    const auto x = hn::PromoteTo(wide, hn::LoadU(narrow, bases + i));
    const auto y = hn::PromoteTo(wide, hn::LoadU(narrow, exponents + i));
    const auto is_zero =
        hn::And(hn::And(x == number(0), hn::CopySign(number(1), x) > number(0)), y > number(0));
    const auto logarithm = y * hn::Log(wide, hn::IfThenElse(is_zero, number(1), x));
    const auto is_plain =
        hn::And(hn::And(x > number(0), hn::IsFinite(x)), hn::Abs(logarithm) < number(87));
    if (HWY_LIKELY(hn::AllTrue(wide, hn::Or(is_plain, is_zero)))) {
      const auto powers = hn::IfThenZeroElse(is_zero, hn::Exp(wide, logarithm));
      hn::StoreU(hn::DemoteTo(narrow, powers), narrow, out + i);
    } else {
      one_by_one(i, i + step);
    }
  }
  one_by_one(i, run.count);
}

template <BinaryFunction F>
void comparison_loop(const ElementRun& run) {
  const auto* left = static_cast<const float*>(run.operands[0]);
  const auto* right = static_cast<const float*>(run.operands[1]);
  auto* out = static_cast<uint8_t*>(run.result);
  const auto holds = [](auto a, auto b) {
    if constexpr (F == BinaryFunction::equal) return a == b;
    if constexpr (F == BinaryFunction::less) return a < b;
    if constexpr (F == BinaryFunction::less_equal) return a <= b;
  };
  constexpr hn::RebindToSigned<Tag> words;
  constexpr hn::Rebind<uint8_t, Tag> bytes;
  const int64_t count = run.count;
  int64_t i = 0;
  for (; i + lanes <= count; i += lanes) {
    const auto mask = hn::RebindMask(words, holds(load(left + i), load(right + i)));
    hn::StoreU(hn::DemoteTo(bytes, hn::IfThenElseZero(mask, hn::Set(words, 1))), bytes, out + i);
  }
  for (; i < count; ++i) out[i] = holds(left[i], right[i]);
}

HWY_FLATTEN void select_loop(const ElementRun& run) {
  const auto* conditions = static_cast<const uint8_t*>(run.operands[0]);
  const auto* yes = static_cast<const float*>(run.operands[1]);
  const auto* no = static_cast<const float*>(run.operands[2]);
  auto* out = static_cast<float*>(run.result);
  for_each_vector(run.count, [&](int64_t i, int64_t n) {
    const auto is_false = hn::Eq(load_as_floats(conditions + i, n), splat(0));
    store(hn::IfThenElse(is_false, load(no + i, n), load(yes + i, n)), out + i, n);
  });
}

template <UnaryFunction... F>
ElementLoop unary_among(const Tensor& x) {
  ElementLoop found = nullptr;
  ((found = is(x, F) ? unary_loop<F> : found), ...);
  return found;
}

template <BinaryFunction... F>
ElementLoop binary_among(const Tensor& x) {
  ElementLoop found = nullptr;
  ((found = is(x, F) ? binary_loop<F> : found), ...);
  return found;
}

template <UnaryFunction... F>
Activation activation_among(UnaryFunction function) {
  Activation found = nullptr;
  ((found = function == F ? activate<F> : found), ...);
  return found;
}

ElementLoop element_loop(const Tensor& x) {
  if (inputs_of(x).back().dtype() != DType::f32) return nullptr;
  if (is<kind::Select>(x)) return select_loop;
  if (is<kind::Binary>(x)) {
    using enum BinaryFunction;
    if (is(x, pow)) return power_loop;
    if (is(x, equal)) return comparison_loop<equal>;
    if (is(x, less)) return comparison_loop<less>;
    if (is(x, less_equal)) return comparison_loop<less_equal>;
    return binary_among<add, subtract, multiply, divide, maximum, minimum>(x);
  }
  using enum UnaryFunction;
  return unary_among<abs, negative, floor, ceil, round, sqrt, exp, expm1, log, log1p, sin, cos,
                     asin, acos, atan, tanh, erf, sigmoid, silu, gelu, gelu_tanh, hard_swish,
                     leaky_relu, clip>(x);
}

Activation activation(UnaryFunction function) {
  using enum UnaryFunction;
  return activation_among<tanh, sigmoid, silu, gelu, gelu_tanh, hard_swish, leaky_relu, clip>(
      function);
}

HWY_FLATTEN void lstm_cell(const float* gates, int64_t gate_stride, float* cell, float* hidden,
                           int64_t count) {
  for_each_vector(count, [&](int64_t i, int64_t n) {
    const auto gate = [&](int index) { return load(gates + index * gate_stride + i, n); };
    const Vector kept = sigmoid(gate(2)) * load(cell + i, n);
    const Vector state = hn::MulAdd(sigmoid(gate(0)), tanh(gate(3)), kept);
    store(state, cell + i, n);
    store(sigmoid(gate(1)) * tanh(state), hidden + i, n);
  });
}

HWY_FLATTEN void gru_cell(const float* update, const float* reset, const float* projected,
                          const float* recalled, const float* before, float* hidden,
                          int64_t count) {
  for_each_vector(count, [&](int64_t i, int64_t n) {
    const Vector memory =
        load(recalled + i, n) * (reset != nullptr ? load(reset + i, n) : splat(1));
    const Vector candidate = tanh(load(projected + i, n) + memory);
    const Vector z = load(update + i, n);
    store(hn::MulAdd(splat(1) - z, candidate, z * load(before + i, n)), hidden + i, n);
  });
}

void provide_elementwise(Routines& routines) {
  routines.element_loop = element_loop;
  routines.activation = activation;
  routines.lstm_cell = lstm_cell;
  routines.gru_cell = gru_cell;
}

}  // namespace
}  // namespace tercel::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
TERCEL_DISPATCH(provide_elementwise)
#endif
