#pragma once

// Between the values that callers have and those in a program's slots.

#include <functional>

#include "program/lazy_value.h"

namespace tercel {

/// An array that holds no value is absent.
LazyValue lazy(const Value& value);

Value computed(const LazyValue& value, const std::function<Array(const Tensor&)>& compute);

/// Copies the arrays that share memory with anything else.
void make_independent(Value& value);

}  // namespace tercel
