// Cheap operations in a row are interpreted on registers. A loop for each would spend its time on
// storing values that the next one loads again.

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/arithmetic.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercel::cpu::HWY_NAMESPACE {
namespace {

// Enough work to hide the choice of the next step, in half of AVX2's registers.
constexpr int accumulators = 8;

/// Runs the steps on `Count` vectors from element `first` on, of `n` elements each.
template <int Count>
HWY_INLINE void run_steps(std::span<const ArithmeticStep> steps, const void* const* slots,
                          int64_t first, int64_t n) {
  Vector values[Count];
  TERCEL_UNROLL for (Vector& value : values) value = splat(0);
  for (const ArithmeticStep& step : steps) {
    const float* slot = static_cast<const float*>(slots[step.slot]) + first;
    const auto map = [&](const auto& function) {
      TERCEL_UNROLL for (Vector& value : values) value = function(value);
    };
    const auto combine = [&](const auto& function) {
      TERCEL_UNROLL for (int i = 0; i < Count; ++i) {
        values[i] = function(values[i], load(slot + i * lanes, n));
      }
    };
    using Op = ArithmeticStep::Op;
    switch (step.op) {
      case Op::load: combine([](Vector /*a*/, Vector b) { return b; }); break;
      case Op::add: combine([](Vector a, Vector b) { return a + b; }); break;
      case Op::subtract: combine([](Vector a, Vector b) { return a - b; }); break;
      case Op::subtract_from: combine([](Vector a, Vector b) { return b - a; }); break;
      case Op::multiply: combine([](Vector a, Vector b) { return a * b; }); break;
      case Op::divide: combine([](Vector a, Vector b) { return a / b; }); break;
      case Op::divide_into: combine([](Vector a, Vector b) { return b / a; }); break;
      case Op::maximum: combine([](Vector a, Vector b) { return maximum(a, b); }); break;
      case Op::minimum: combine([](Vector a, Vector b) { return minimum(a, b); }); break;
      case Op::negate: map([](Vector a) { return hn::Neg(a); }); break;
      case Op::abs: map([](Vector a) { return hn::Abs(a); }); break;
      case Op::sqrt: map([](Vector a) { return hn::Sqrt(a); }); break;
      case Op::clip: map([&](Vector a) { return clip(a, step.low, step.high); }); break;
      case Op::store:
        TERCEL_UNROLL for (int i = 0; i < Count; ++i) {
          store(values[i], const_cast<float*>(slot) + i * lanes, n);
        }
    }
  }
}

HWY_FLATTEN void run_arithmetic(std::span<const ArithmeticStep> steps, const void* const* slots,
                                int64_t count) {
  int64_t first = 0;
  for (; first + accumulators * lanes <= count; first += accumulators * lanes) {
    run_steps<accumulators>(steps, slots, first, lanes);
  }
  for (; first < count; first += lanes) run_steps<1>(steps, slots, first, count - first);
}

void provide_arithmetic(Routines& routines) { routines.run_arithmetic = run_arithmetic; }

}  // namespace
}  // namespace tercel::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
TERCEL_DISPATCH(provide_arithmetic)
#endif
