#pragma once

#include <utility>

#include "tercel/array_api.h"

namespace tercel::xp {

constexpr bool is_unsigned(DType dtype) { return dtype >= DType::u8 && dtype <= DType::u64; }

/// The integer type of so many bytes.
DType integer_type(int64_t bytes, bool is_signed);

double to_double(const Number& number);

/// Refuses an integer that an integer type does not hold.
void expect_value(const Number& number, DType dtype);
Array to_array(const Number& number, DType dtype);

DType common_type(const Term& a, const Term& b);

/// Both as tensors of their common type.
std::pair<Tensor, Tensor> promoted(const Term& a, const Term& b);
/// Likewise, but as float32 if that is not a float.
std::pair<Tensor, Tensor> promoted_to_floats(const Term& a, const Term& b);
std::vector<Tensor> promoted(std::span<const Tensor> tensors);

}  // namespace tercel::xp
