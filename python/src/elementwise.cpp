// Where no argument has a name, nanobind takes its shortest path.

#include "bindings.h"
#include "define.h"

namespace tercel::python {
namespace {

using namespace nb::literals;

struct Unary {
  const char* name;
  Tensor (*function)(const Tensor&);
};

struct Binary {
  const char* name;
  Tensor (*function)(const xp::Term&, const xp::Term&);
};

Tensor same(const Tensor& x) { return cast(x, x.dtype()); }

// clang-format off
constexpr Unary on_floats[] = {
    {"acos", acos}, {"acosh", acosh}, {"asin", asin}, {"asinh", asinh}, {"atan", atan},
    {"atanh", atanh}, {"cos", cos}, {"cosh", cosh}, {"erf", erf}, {"exp", exp}, {"expm1", expm1},
    {"log", log}, {"log1p", log1p}, {"sigmoid", sigmoid}, {"sin", sin}, {"sinh", sinh},
    {"sqrt", sqrt}, {"tan", tan}, {"tanh", tanh},
};

constexpr Unary on_any_type[] = {
    {"abs", abs}, {"bitwise_invert", xp::bitwise_invert}, {"ceil", ceil}, {"conj", same},
    {"floor", floor}, {"isfinite", xp::isfinite}, {"isinf", xp::isinf}, {"isnan", isnan},
    {"log10", xp::log10}, {"log2", xp::log2}, {"logical_not", xp::logical_not},
    {"negative", negative}, {"positive", same}, {"real", same}, {"reciprocal", xp::reciprocal},
    {"relu", relu}, {"round", round}, {"sign", sign}, {"signbit", xp::signbit},
    {"square", xp::square}, {"trunc", xp::trunc},
};

constexpr Binary binaries[] = {
    {"add", xp::add}, {"atan2", xp::atan2}, {"bitwise_and", xp::bitwise_and},
    {"bitwise_left_shift", xp::bitwise_left_shift}, {"bitwise_or", xp::bitwise_or},
    {"bitwise_right_shift", xp::bitwise_right_shift}, {"bitwise_xor", xp::bitwise_xor},
    {"copysign", xp::copysign}, {"divide", xp::divide}, {"equal", xp::equal},
    {"floor_divide", xp::floor_divide}, {"greater", xp::greater},
    {"greater_equal", xp::greater_equal}, {"hypot", xp::hypot}, {"less", xp::less},
    {"less_equal", xp::less_equal}, {"logaddexp", xp::logaddexp}, {"logical_and", xp::logical_and},
    {"logical_or", xp::logical_or}, {"logical_xor", xp::logical_xor}, {"maximum", xp::maximum},
    {"minimum", xp::minimum}, {"multiply", xp::multiply}, {"nextafter", xp::nextafter},
    {"not_equal", xp::not_equal}, {"pow", xp::pow}, {"remainder", xp::remainder},
    {"subtract", xp::subtract},
};
// clang-format on

std::optional<xp::Term> as_bound(Any value, std::string_view what) {
  return value.is_none() ? std::nullopt : std::optional(as_term(value, what));
}

}  // namespace

void bind_elementwise(nb::module_& module) {
  for (const Unary& row : on_floats) {
    module.def(row.name,
               [&row](Any x) { return to_python(row.function(xp::as_floats(as_tensor(x, "x")))); });
  }
  for (const Unary& row : on_any_type) {
    module.def(row.name, [&row](Any x) { return to_python(row.function(as_tensor(x, "x"))); });
  }
  for (const Binary& row : binaries) {
    module.def(row.name, [&row](Any a, Any b) {
      return to_python(row.function(as_term(a, "x1"), as_term(b, "x2")));
    });
  }
  module.def("where", [](Any condition, Any a, Any b) {
    return to_python(
        xp::where(as_tensor(condition, "condition"), as_term(a, "x1"), as_term(b, "x2")));
  });
  module.def(
      "clip",
      [](Any x, Any low, Any high) {
        return to_python(xp::clip(as_tensor(x, "x"), as_bound(low, "min"), as_bound(high, "max")));
      },
      nb::arg(), "min"_a = nb::none(), "max"_a = nb::none());
}

}  // namespace tercel::python
