#include "formats/pytorch/operators/arguments.h"

#include <algorithm>

#include "core/fail.h"
#include "core/shapes.h"
#include "formats/pytorch/archive/element_types.h"
#include "graph/node.h"
#include "reference/reference.h"
#include "tercel/array_api.h"

namespace tercel::pytorch {
namespace {

using MaybeType = std::optional<DType>;

/// An operand of a lower rank has a say only if it is of a higher kind: bool, integer, float.
MaybeType outranking(MaybeType higher, MaybeType lower) {
  if (!higher || !lower) return higher ? higher : lower;
  const bool yields = *higher == DType::boolean || (!is_float(*higher) && is_float(*lower));
  return yields ? lower : higher;
}

}  // namespace

Tensor integer_constant(int64_t value) { return constant(Array::of<int64_t>({}, {value})); }

Tensor text_constant(std::string_view text) {
  return constant(Array::copy_of(DType::u8, {std::ssize(text)}, std::as_bytes(std::span(text))));
}

Arguments Arguments::with_self(Tensor self) const {
  Arguments changed = *this;
  changed.self_ = std::move(self);
  return changed;
}

const Argument& Arguments::find(std::string_view name) const {
  static const Argument left_out;
  const size_t position = binding_.overload->position_of(name);
  return position < binding_.arguments.size() ? binding_.arguments[position] : left_out;
}

bool Arguments::is_given(const Argument& argument) const {
  if (argument.presence >= 0) return call_->integers(argument.presence)[0] != 0;
  if (argument.operand < 0) return argument.type != Type::none;
  return !is_absent(call_->value(argument.operand));
}

bool Arguments::is_fixed(std::string_view name) const { return is_constant(tensor(name)); }

Tensor Arguments::tensor_of(const Argument& argument) const {
  if (self_ && &argument == binding_.arguments.data()) return self_;
  if (!is_given(argument)) return {};
  if (is_list(argument.type)) {
    const std::vector<Tensor> items = items_of(argument);
    require(std::ranges::all_of(items, &Tensor::operator bool), "a list holds None");
    return items.empty() ? full(DType::f64, {0}, 0) : xp::stack(items);
  }
  return argument.operand < 0 ? argument.constant : call_->input(argument.operand);
}

std::vector<Tensor> Arguments::items_of(const Argument& argument) const {
  if (!is_given(argument)) return {};
  if (!is_list(argument.type) && argument.type != Type::complex) return {tensor_of(argument)};
  std::vector<Tensor> items;
  items.reserve(argument.items.size());
  for (const Argument& item : argument.items) items.push_back(tensor_of(item));
  if (argument.operand >= 0) {
    std::ranges::copy(sequence_in(call_->value(argument.operand)).items(),
                      std::back_inserter(items));
  }
  return items;
}

Tensor Arguments::optional(std::string_view name) const { return tensor_of(find(name)); }

Tensor Arguments::tensor(std::string_view name) const {
  Tensor x = optional(name);
  if (!x) fail(ErrorCode::invalid_model, "its argument {:?} is missing", name);
  return x;
}

Sequence Arguments::sequence(std::string_view name) const {
  if (const int operand = find(name).operand; operand >= 0 && is_list(type(name)))
    return sequence_in(call_->value(operand));
  std::vector<Tensor> items = tensors(name);
  require(std::ranges::all_of(items, &Tensor::operator bool), "its list {:?} holds None", name);
  return Sequence(std::move(items));
}

ops::Complex Arguments::complex(std::string_view name) const {
  if (type(name) != Type::complex) return {tensor(name)};
  const std::vector<Tensor> parts = tensors(name);
  require(parts.size() == 2, "its argument {:?} is missing", name);
  return {parts[0], parts[1]};
}

Array Arguments::read(const Tensor& x) const {
  require(static_cast<bool>(x), "a list holds None");
  return call_ != nullptr ? call_->read(x) : reference::evaluate(x);
}

Array Arguments::one(std::string_view name) const {
  const Tensor x = tensor(name);
  require(x.size() == 1, "its argument {:?} must be one number, not {}", name, x.shape());
  return read(x);
}

int64_t Arguments::integer(std::string_view name, std::optional<int64_t> fallback) const {
  return fallback && !has(name) ? *fallback : one(name).to_integers()[0];
}

std::optional<int64_t> Arguments::optional_integer(std::string_view name) const {
  return has(name) ? std::optional(integer(name)) : std::nullopt;
}

double Arguments::real(std::string_view name, std::optional<double> fallback) const {
  return fallback && !has(name) ? *fallback : one(name).to_doubles()[0];
}

bool Arguments::flag(std::string_view name, bool fallback) const {
  return has(name) ? real(name) != 0 : fallback;
}

std::string Arguments::text(std::string_view name, std::string_view fallback) const {
  if (!has(name)) return std::string(fallback);
  require(type(name) == Type::text, "its argument {:?} must be a string", name);
  const Array bytes = read(tensor(name));
  return {reinterpret_cast<const char*>(bytes.data()), bytes.bytes().size()};
}

DType Arguments::dtype(DType fallback, std::string_view name) const {
  if (!has(name)) return fallback;
  const int64_t code = integer(name);
  if (is_complex_code(code)) fail(ErrorCode::unsupported, "it cannot make complex numbers");
  return dtype_from_code(code);
}

Integers Arguments::integers(std::string_view name) const {
  Integers all;
  for (const Tensor& item : tensors(name))
    std::ranges::copy(read(item).to_integers(), std::back_inserter(all));
  return all;
}

std::vector<double> Arguments::reals(std::string_view name) const {
  std::vector<double> all;
  for (const Tensor& item : tensors(name))
    std::ranges::copy(read(item).to_doubles(), std::back_inserter(all));
  return all;
}

Shape Arguments::per_axis(std::string_view name, int count, int64_t fallback) const {
  const Shape given = shape(name);
  if (given.size() <= 1) return Shape::filled(count, given.empty() ? fallback : given[0]);
  require(given.size() == count, "its {} must have {} entries, not {}", name, count, given);
  return given;
}

int Arguments::axis(std::string_view name, std::optional<int64_t> fallback) const {
  return resolve_axis(integer(name, fallback), std::max(self().rank(), 1));
}

Axes Arguments::axes(std::string_view name) const {
  Axes all;
  for (const int64_t axis : integers(name))
    all.push_back(resolve_axis(axis, std::max(self().rank(), 1)));
  return all;
}

DType Arguments::common_type(std::initializer_list<std::string_view> names, bool floats) const {
  MaybeType with_axes;
  MaybeType without_axes;
  MaybeType numbers;
  for (const std::string_view name : names) {
    const Tensor x = optional(name);
    if (!x) continue;
    MaybeType& group = is_number(name) ? numbers : x.rank() == 0 ? without_axes : with_axes;
    group = xp::result_type(group.value_or(x.dtype()), x.dtype());
  }
  // Among themselves, Python's numbers have double precision.
  const DType usual_float = with_axes || without_axes ? DType::f32 : DType::f64;
  if (numbers && is_float(*numbers)) numbers = usual_float;
  const DType dtype = outranking(with_axes, outranking(without_axes, numbers)).value_or(DType::f32);
  return floats && !is_float(dtype) ? usual_float : dtype;
}

Tensor Arguments::as(DType dtype, std::string_view name) const {
  const Tensor x = tensor(name);
  // As a literal, it is what rewrite rules look for.
  const bool is_literal = x.rank() == 0 && is<kind::Constant>(x) && x.dtype() != dtype;
  return is_literal ? constant(reference::evaluate(cast(x, dtype))) : cast(x, dtype);
}

std::array<Tensor, 2> Arguments::pair(bool floats) const {
  const DType dtype = common_type({"self", "other"}, floats);
  return {as(dtype, "self"), as(dtype, "other")};
}

}  // namespace tercel::pytorch
