#pragma once

// Short ways to write down small tensors, and to read them back.

#include <limits>
#include <vector>

#include "reference/reference.h"
#include "tercel/functions.h"

namespace tercel::by_hand {

using Values = std::vector<double>;
using Longs = std::vector<int64_t>;

inline constexpr double infinity = std::numeric_limits<double>::infinity();
inline constexpr double nan = std::numeric_limits<double>::quiet_NaN();

inline Tensor typed(DType dtype, const Shape& shape, const Values& values) {
  return cast(constant(Array::of(shape, values)), dtype);
}

inline Tensor floats(const Shape& shape, const Values& values) {
  return typed(DType::f32, shape, values);
}

/// 0, 1, 2, ... in row-major order.
inline Tensor counting(const Shape& shape, DType dtype = DType::f32) {
  return cast(reshape(iota(element_count(shape)), shape), dtype);
}

inline Values values(const Tensor& x) { return reference::evaluate(x).to_doubles(); }
inline Longs integers(const Tensor& x) { return reference::evaluate(x).to_integers(); }

inline std::vector<DType> numeric_types() {
  using enum DType;
  return {f32, f64, f16, bf16, i8, i16, i32, i64, u8, u16, u32, u64};
}

}  // namespace tercel::by_hand
