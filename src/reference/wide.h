#pragma once

// Sums and comparisons work in the widest type of each family, which is accurate and keeps the
// number of instantiations down.

#include <algorithm>
#include <limits>

#include "reference/element_loops.h"

namespace tercel::reference {

/// Calls `function.operator()<T>()`, where `T` holds every value of `dtype`.
template <class Function>
void visit_wide(DType dtype, Function&& function) {
  if (is_float(dtype)) {
    function.template operator()<double>();
  } else if (dtype == DType::u64) {
    function.template operator()<uint64_t>();
  } else {
    function.template operator()<int64_t>();
  }
}

template <class T>
std::vector<T> widened(const Array& x) {
  std::vector<T> values(x.size());
  cast_loop(x.dtype(), dtype_of<T>())({{x.data()}, values.data(), x.size()});
  return values;
}

template <class T>
void narrow_into(const Array& out, const std::vector<T>& values) {
  cast_loop(dtype_of<T>(), out.dtype())({{values.data()}, out.data(), out.size()});
}

/// The least or the greatest value of `dtype`.
template <class T>
T extreme(DType dtype, bool greatest) {
  if (dtype == DType::boolean) return greatest;
  const double infinity = std::numeric_limits<double>::infinity();
  return widened<T>(Array::scalar(dtype, greatest ? infinity : -infinity))[0];
}

}  // namespace tercel::reference
