#include "reference/minute_loops.h"

#include <algorithm>

#include "core/minute.h"

namespace tercel::reference {
namespace {

template <DType Minute>
void decode(const ElementRun& run) {
  using To = std::conditional_t<is_minute_integer(Minute), int8_t, float>;
  const auto* codes = static_cast<const uint8_t*>(run.operands[0]);
  std::transform(
      codes, codes + run.count, static_cast<To*>(run.result),
      [values = minute_values(Minute)](uint8_t code) { return static_cast<To>(values[code]); });
}

template <DType Minute>
void encode(const ElementRun& run) {
  using From = std::conditional_t<is_minute_integer(Minute), int8_t, double>;
  const auto* values = static_cast<const From*>(run.operands[0]);
  std::transform(values, values + run.count, static_cast<uint8_t*>(run.result),
                 [](From value) { return minute_code(Minute, value); });
}

template <DType... Minute>
ElementLoop loop_among(DType from, DType to) {
  ElementLoop found = nullptr;
  ((found = from == Minute ? decode<Minute> : to == Minute ? encode<Minute> : found), ...);
  return found;
}

}  // namespace

ElementLoop minute_cast_loop(DType from, DType to) {
  using enum DType;
  return loop_among<f8e4m3fn, f8e4m3fnuz, f8e5m2, f8e5m2fnuz, f8e8m0, f4e2m1, i4, u4, i2, u2>(from,
                                                                                              to);
}

}  // namespace tercel::reference
