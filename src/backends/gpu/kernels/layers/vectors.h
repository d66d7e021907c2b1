#pragma once

// What layers add to the language of source/prelude.h. Text that is written in it works on a
// processor's vectors and on a GPU's single numbers alike:
//
//   $sum, Vector           the type of sums, and LANES of them
//   VECTOR(type)           LANES of another type
//   LOAD(p), STORE(x, p)   neighbours in memory
//   gather_T, scatter_T    the first few lanes at any stride, for f32, i32 and bytes if LANES > 1
//   TO(type, x)            converts each lane
//   multiply_add(a, b, c)  of vectors, as is sum_of_lanes(x)
//   EACH(i, count)         an unrolled loop, after which an array can be in registers
//   PARTLY_UNROLLED        goes before a longer loop, as ROLLED does before one to leave alone
//   LEAST(a, b)            the lesser index
//   ALIGNED                lets an array be read 16 bytes at a time

#include <initializer_list>
#include <string>
#include <utility>

#include "backends/gpu/step.h"

namespace tercel::gpu {

/// Whether kernels should have one work-item to a group, and vectors. Otherwise a group has at
/// least 64.
bool uses_vectors(const Traits& traits);

/// The most lanes of `dtype` that the device has and that `extent` elements fill. 1 on a GPU.
int lanes_for(const Traits& traits, DType dtype, int64_t extent = 16);

/// The type in which products of `dtype` are summed. Integers wrap, so theirs has no sign.
DType sum_type(DType dtype);

void define_vectors(Step& step, DType sum, int lanes);
void define_constants(Step& step, std::initializer_list<std::pair<const char*, int64_t>> constants);

/// A vector of `from`, as one of a type that is no narrower.
std::string widened(DType from, DType to, std::string_view x);

}  // namespace tercel::gpu
