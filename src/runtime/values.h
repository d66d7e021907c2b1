#pragma once

// Between the values that callers have and those in a program's slots.

#include <functional>

#include "backends/places.h"
#include "program/lazy_value.h"

namespace tercel {

/// An array that holds no value is absent.
LazyValue lazy(const Value& value);

Value computed(const LazyValue& value, const std::function<Array(const Tensor&)>& compute);

/// Copies the arrays that share memory with anything else.
void make_independent(Value& value);

/// Where a value is kept by a run whose `home` is a GPU: there, unless it is strings, or so few
/// integers that the host is likely to read them.
gpu::Device* memory_for(gpu::Device* home, DType dtype, const Shape& shape);

/// Takes the value's tensors to that GPU, or to the host. Maps and strings are always on the host.
void move_value(Value& value, gpu::Device* device);

}  // namespace tercel
