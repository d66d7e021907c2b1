#include "arrays/types.h"

#include <algorithm>
#include <bit>

#include "core/elements.h"
#include "core/fail.h"
#include "graph/numbers.h"

namespace tercel::xp {
namespace {

enum class Kind : uint8_t { boolean, integer, floating };

Kind kind_of(DType dtype) {
  require(dtype <= DType::boolean, "there is no arithmetic on {}: convert it with astype", dtype);
  return is_float(dtype) ? Kind::floating : is_integer(dtype) ? Kind::integer : Kind::boolean;
}

Tensor as_operand(const Term& x, DType dtype) {
  const bool is_float_number = !x.tensor && is_float(dtype);
  return is_float_number ? shared_number(dtype, to_double(x.number)) : astype(x, dtype);
}

}  // namespace

DType integer_type(int64_t bytes, bool is_signed) {
  const int narrowest = static_cast<int>(is_signed ? DType::i8 : DType::u8);
  return static_cast<DType>(narrowest + std::countr_zero(static_cast<uint64_t>(bytes)));
}

double to_double(const Number& number) {
  return std::visit([](auto value) { return static_cast<double>(value); }, number);
}

DType result_type(DType a, DType b) {
  if (a == b) return a;
  if (kind_of(a) != kind_of(b)) return kind_of(a) > kind_of(b) ? a : b;
  if (is_narrow_float(a) && is_narrow_float(b)) return DType::f32;
  if (is_unsigned(a) == is_unsigned(b)) return size_of(a) > size_of(b) ? a : b;
  if (is_unsigned(a)) std::swap(a, b);
  require(b != DType::u64, "no type holds both {} and {}", a, b);
  return integer_type(std::max(size_of(a), 2 * size_of(b)), true);
}

DType result_type(DType a, const Number& b) {
  return kind_of(a) >= kind_of(default_type(b)) ? a : default_type(b);
}

DType default_type(const Number& number) {
  if (std::holds_alternative<bool>(number)) return DType::boolean;
  return std::holds_alternative<double>(number) ? DType::f32 : DType::i64;
}

bool can_cast(DType from, DType to) {
  if (from == to) return true;
  if (std::max(from, to) > DType::boolean || kind_of(from) != kind_of(to)) return false;
  if (is_integer(from) && !is_unsigned(from) && is_unsigned(to)) return false;
  return size_of(from) < size_of(to);
}

void expect_value(const Number& number, DType dtype) {
  if (!is_integer(dtype) || default_type(number) != DType::i64) return;
  const uint64_t most = UINT64_MAX >> (64 - 8 * size_of(dtype) + (is_unsigned(dtype) ? 0 : 1));
  const int64_t least = is_unsigned(dtype) ? 0 : -static_cast<int64_t>(most) - 1;
  const auto expect = [&](auto value) {
    require(std::cmp_less_equal(least, value) && std::cmp_less_equal(value, most),
            "{} is not a value of {}", value, dtype);
  };
  if (const auto* value = std::get_if<int64_t>(&number)) expect(*value);
  if (const auto* value = std::get_if<uint64_t>(&number)) expect(*value);
}

Array to_array(const Number& number, DType dtype) {
  if (!is_integer(dtype)) return Array::scalar(dtype, to_double(number));
  expect_value(number, dtype);
  Array array = Array::uninitialized(dtype, {});
  visit_dtype(dtype, [&]<class T>() {
    array.values<T>()[0] = std::visit([](auto value) { return convert<T>(value); }, number);
  });
  return array;
}

Tensor astype(const Term& x, DType dtype) {
  if (!x.tensor) return constant(to_array(x.number, dtype));
  return x.tensor.dtype() == dtype ? x.tensor : cast(x.tensor, dtype);
}

DType common_type(const Term& a, const Term& b) {
  if (a.tensor && b.tensor) return result_type(a.tensor.dtype(), b.tensor.dtype());
  if (b.tensor) return result_type(b.tensor.dtype(), a.number);
  return result_type(a.tensor ? a.tensor.dtype() : default_type(a.number), b.number);
}

std::pair<Tensor, Tensor> promoted(const Term& a, const Term& b) {
  const DType dtype = common_type(a, b);
  return {as_operand(a, dtype), as_operand(b, dtype)};
}

std::pair<Tensor, Tensor> promoted_to_floats(const Term& a, const Term& b) {
  const DType dtype = result_type(common_type(a, b), Number{0.0});
  return {as_operand(a, dtype), as_operand(b, dtype)};
}

std::vector<Tensor> promoted(std::span<const Tensor> tensors) {
  require(!tensors.empty(), "there must be at least one tensor");
  DType dtype = tensors.front().dtype();
  for (const Tensor& tensor : tensors) dtype = result_type(dtype, tensor.dtype());
  std::vector<Tensor> result;
  result.reserve(tensors.size());
  for (const Tensor& tensor : tensors) result.push_back(astype(tensor, dtype));
  return result;
}

Tensor as_floats(const Tensor& x) { return is_float(x.dtype()) ? x : cast(x, DType::f32); }

}  // namespace tercel::xp
