#include "formats/onnx/operators/casts.h"

#include "core/minute.h"
#include "formats/onnx/operators/arguments.h"
#include "ops/casts.h"

namespace tercel::onnx {

Tensor converted(const Call& call, const Tensor& x, DType dtype) {
  if (x.dtype() == dtype) return x;
  if (x.dtype() == DType::string) {
    return converted(call, ops::parse_numbers(x, is_minute(dtype) ? DType::f64 : dtype), dtype);
  }
  if (dtype == DType::string) {
    call.run_each_time();
    return call.result(ops::print_numbers(call.compute(x)));
  }
  if (!is_minute(dtype) || is_minute_integer(dtype)) return cast(x, dtype);
  const bool saturates = flag(call, "saturate", true);
  if (dtype != DType::f8e8m0) return saturates ? ops::saturated(x, dtype) : cast(x, dtype);
  using enum ops::PowerRounding;
  const auto rounding = choice<ops::PowerRounding>(
      call, "round_mode", {{"up", up}, {"down", down}, {"nearest", nearest}});
  return ops::to_power_of_two(x, rounding, saturates);
}

}  // namespace tercel::onnx
