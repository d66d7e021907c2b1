#pragma once

#include "core/memory_budget.h"
#include "tercel/array.h"

namespace tercel {

/// For making a new string from each of these. Any number of elements may share one string, so
/// that can take far more than the array does.
Charge charge_for_copying(const Array& strings);

}  // namespace tercel
