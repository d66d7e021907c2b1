#pragma once

// Arithmetic on single elements as kernel source, with the reference evaluator's semantics.
// Operands must be cheap to repeat: names, or array elements.

#include <span>
#include <string>
#include <string_view>

#include "graph/node.h"

namespace tercel::gpu {

/// The type that stores an element. Narrow floats are u16, and booleans and minute types u8.
std::string_view type_name(DType dtype);
/// An unsigned type of the same size, so that one kernel moves elements of several types.
DType bits_type(DType dtype);

/// The type in which arithmetic on `dtype` is done: f32 for narrow floats, or else itself.
DType working_type(DType dtype);
/// The type in which many are summed: that, but 64 bits for integers and booleans.
DType total_type(DType dtype);

/// As `convert` in core/elements.h does.
std::string converted(DType from, DType to, std::string_view x);

/// The value that a run of merges starts from, in `total_type(dtype)`.
std::string neutral(Merge merge, DType dtype);
/// Of two operands of a working type.
std::string merged(Merge merge, DType dtype, std::string_view a, std::string_view b);

/// Whether `expression` can write the elementwise node `x`.
bool has_expression(const Tensor& x);
/// The value of `x`, from its operands and then its `parameters_of`.
std::string expression(const Tensor& x, std::span<const std::string> operands);
/// The attributes that come as arguments, so that one kernel serves all their values.
std::vector<Array> parameters_of(const Tensor& x);

}  // namespace tercel::gpu
