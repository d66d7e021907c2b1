#pragma once

// No tensor holds complex numbers, so they pass between operators as a sequence of two parts.

#include "ops/fourier.h"
#include "program/call.h"

namespace tercel::tensorflow {

inline bool is_complex(const LazyValue& value) { return std::holds_alternative<Sequence>(value); }

/// Both parts, even of a real tensor.
ops::Complex parts_of(const LazyValue& value);
LazyValue complex_value(const ops::Complex& x);

}  // namespace tercel::tensorflow
