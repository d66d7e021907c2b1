// Reductions, searching and sorting.

#include "bindings.h"
#include "define.h"
#include "gil.h"

namespace tercel::python {
namespace {

using namespace nb::literals;

// clang-format off
template <auto function>
void bind_reduction(nb::module_& module, const char* name) {
  define(module, name, +[](const Tensor& x, Any axes, Any keepdims) {
    return function(x, as_any_axes(axes), as_bool(keepdims, "keepdims"));
  }, nb::kw_only(), "axis"_a = nb::none(), "keepdims"_a = false);
}

template <auto function>
void bind_total(nb::module_& module, const char* name) {
  define(module, name, +[](const Tensor& x, Any axes, Any dtype, Any keepdims) {
    return function(x, as_any_axes(axes), as_bool(keepdims, "keepdims"), as_optional_dtype(dtype));
  }, nb::kw_only(), "axis"_a = nb::none(), "dtype"_a = nb::none(), "keepdims"_a = false);
}

template <auto function>
void bind_spread(nb::module_& module, const char* name) {
  define(module, name, +[](const Tensor& x, Any axes, Any correction, Any keepdims) {
    return function(x, as_any_axes(axes), as_bool(keepdims, "keepdims"),
                    as_double(correction, "correction"));
  }, nb::kw_only(), "axis"_a = nb::none(), "correction"_a = 0.0, "keepdims"_a = false);
}

template <auto function>
void bind_cumulative(nb::module_& module, const char* name) {
  define(module, name, +[](const Tensor& x, Any axis, Any dtype, Any initial) {
    return function(x, as_optional_integer(axis, "axis"), as_optional_dtype(dtype),
                    as_bool(initial, "include_initial"));
  }, nb::kw_only(), "axis"_a = nb::none(), "dtype"_a = nb::none(), "include_initial"_a = false);
}

template <auto function>
void bind_search(nb::module_& module, const char* name) {
  define(module, name, +[](const Tensor& x, Any axis, Any keepdims) {
    return function(x, as_optional_integer(axis, "axis"), as_bool(keepdims, "keepdims"));
  }, nb::kw_only(), "axis"_a = nb::none(), "keepdims"_a = false);
}

template <auto function>
void bind_sort(nb::module_& module, const char* name) {
  define(module, name, +[](const Tensor& x, Any axis, Any descending, Any) {
    return function(x, as_integer(axis, "axis"), as_bool(descending, "descending"));
  }, nb::kw_only(), "axis"_a = -1, "descending"_a = false, "stable"_a = true);
}

template <auto function>
void bind_softmax(nb::module_& module, const char* name) {
  define(module, name, +[](const Tensor& x, Any axis) {
    return function(xp::as_floats(x), as_integer(axis, "axis"));
  }, "axis"_a = -1);
}
// clang-format on

Tensor diff(const Tensor& x, Any axis, Any order, Any prepend, Any append) {
  return xp::diff(x, as_integer(axis, "axis"), as_integer(order, "n"),
                  as_optional_tensor(prepend, "prepend"), as_optional_tensor(append, "append"));
}

Tensor searchsorted(const Tensor& list, Any values, Any side, Any sorter) {
  const std::string end = as_string(side, "side");
  if (end != "left" && end != "right") refuse(R"(side must be "left" or "right", not {:?})", end);
  const Tensor sorted = sorter.is_none() ? list : xp::take(list, as_tensor(sorter, "sorter"));
  return xp::searchsorted(sorted, as_term(values, "x2"), end == "right");
}

nb::object isin(Any values, Any set, Any invert) {
  const Tensor found = xp::isin(as_term(values, "x1"), as_term(set, "x2"));
  return to_python(as_bool(invert, "invert") ? logical_not(found) : found);
}

nb::tuple nonzero(Any x) {
  return tuple_of(without_gil([tensor = as_tensor(x, "x")] { return xp::nonzero(tensor); }));
}

nb::tuple unique(Any x) {
  const auto [values, indices, inverse, counts] =
      without_gil([tensor = as_tensor(x, "x")] { return xp::unique_all(tensor); });
  return tuple_of({values, indices, inverse, counts});
}

}  // namespace

void bind_statistics(nb::module_& module) {
  bind_reduction<xp::all>(module, "all");
  bind_reduction<xp::any>(module, "any");
  bind_reduction<xp::count_nonzero>(module, "count_nonzero");
  bind_reduction<xp::max>(module, "max");
  bind_reduction<xp::mean>(module, "mean");
  bind_reduction<xp::min>(module, "min");
  bind_total<xp::prod>(module, "prod");
  bind_total<xp::sum>(module, "sum");
  bind_spread<xp::stddev>(module, "std");
  bind_spread<xp::var>(module, "var");
  bind_cumulative<xp::cumulative_prod>(module, "cumulative_prod");
  bind_cumulative<xp::cumulative_sum>(module, "cumulative_sum");
  bind_search<xp::argmax>(module, "argmax");
  bind_search<xp::argmin>(module, "argmin");
  bind_sort<xp::argsort>(module, "argsort");
  bind_sort<xp::sort>(module, "sort");
  bind_softmax<softmax>(module, "softmax");
  bind_softmax<log_softmax>(module, "log_softmax");
  define(module, "diff", diff, nb::kw_only(), "axis"_a = -1, "n"_a = 1, "prepend"_a = nb::none(),
         "append"_a = nb::none());
  define(module, "searchsorted", searchsorted, nb::arg(), nb::kw_only(), "side"_a = "left",
         "sorter"_a = nb::none());
  module.def("isin", isin, nb::arg(), nb::arg(), nb::kw_only(), "invert"_a = false);
  module.def("nonzero", nonzero);
  module.def("_unique", unique);
}

}  // namespace tercel::python
