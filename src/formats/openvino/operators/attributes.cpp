#include "formats/openvino/operators/attributes.h"

#include "core/shapes.h"
#include "formats/openvino/text.h"
#include "tercel/functions.h"

namespace tercel::openvino {
namespace {

template <class T, class Parse>
T parsed(const Call& call, std::string_view name, std::optional<T> fallback, Parse parse) {
  if (fallback && call.find_attribute<std::string>(name) == nullptr) return *fallback;
  return parse(call.attribute<std::string>(name));
}

}  // namespace

bool is_set(const Call& call, std::string_view name, bool fallback) {
  return integer(call, name, fallback ? 1 : 0) != 0;
}

int64_t integer(const Call& call, std::string_view name, std::optional<int64_t> fallback) {
  return parsed(call, name, fallback, parse_number<int64_t>);
}

double number(const Call& call, std::string_view name, std::optional<double> fallback) {
  return parsed(call, name, fallback, parse_number<double>);
}

DType element_type(const Call& call, std::string_view name, std::optional<DType> fallback) {
  return parsed(call, name, fallback, parse_dtype);
}

Integers integers(const Call& call, std::string_view name) {
  return parse_numbers<int64_t>(word(call, name));
}

std::vector<double> numbers(const Call& call, std::string_view name) {
  return parse_numbers<double>(word(call, name));
}

std::string word(const Call& call, std::string_view name) {
  return lowercase(call.attribute(name, std::string()));
}

Axes axes_input(const Call& call, int input, int rank) {
  Axes axes;
  for (const int64_t listed : call.integers(input)) {
    const int axis = resolve_axis(listed, rank);
    if (std::ranges::count(axes, axis) == 0) axes.push_back(axis);
  }
  return axes;
}

Tensor indices_input(const Call& call, int input) {
  const Tensor& indices = call.input(input);
  require(is_integer(indices.dtype()), "indices are integers, not {}", indices.dtype());
  return indices.dtype() == DType::i32 ? indices : cast(indices, DType::i64);
}

}  // namespace tercel::openvino
