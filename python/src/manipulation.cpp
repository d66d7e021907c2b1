// Functions that move elements, and products.

#include "bindings.h"
#include "define.h"

namespace tercel::python {
namespace {

using namespace nb::literals;

Tensor tensordot(const Tensor& a, Any other, Any axes) {
  const Tensor b = as_tensor(other, "x2");
  if (PyIndex_Check(axes.ptr())) return xp::tensordot(a, b, as_integer(axes, "axes"));
  const nb::tuple pair = as_tuple(axes, "axes");
  if (pair.size() != 2) refuse("axes must be an int, or two lists of axes");
  return xp::tensordot(a, b, as_axes(pair[0], "axes"), as_axes(pair[1], "axes"));
}

nb::tuple meshgrid(const nb::args& lists, Any indexing) {
  const std::string order = as_string(indexing, "indexing");
  if (order != "xy" && order != "ij") refuse(R"(indexing must be "xy" or "ij", not {:?})", order);
  return tuple_of(xp::meshgrid(as_tensors(lists, "arrays"), order == "xy"));
}

nb::tuple broadcast_shapes(const nb::args& values) {
  std::vector<Shape> shapes;
  for (const Any value : values) shapes.push_back(as_shape(value, "a shape"));
  return to_python(xp::broadcast_shapes(shapes));
}

void bind_views(nb::module_& module) {
  // clang-format off
  define(module, "reshape", +[](const Tensor& x, Any shape, Any) {
    return reshape(x, as_shape(shape, "shape"));
  }, "shape"_a, nb::kw_only(), "copy"_a = nb::none());
  define(module, "broadcast_to", +[](const Tensor& x, Any shape) {
    return broadcast_to(x, as_shape(shape, "shape"));
  }, "shape"_a);
  define(module, "expand_dims", +[](const Tensor& x, Any axes) {
    return xp::expand_dims(x, as_axes(axes, "axis"));
  }, "axis"_a = 0);
  define(module, "squeeze", +[](const Tensor& x, Any axes) {
    return xp::squeeze(x, as_axes(axes, "axis"));
  }, "axis"_a);
  define(module, "permute_dims", +[](const Tensor& x, Any axes) {
    return permute_dims(x, as_axes(axes, "axes"));
  }, "axes"_a);
  define(module, "moveaxis", +[](const Tensor& x, Any source, Any destination) {
    return xp::moveaxis(x, as_axes(source, "source"), as_axes(destination, "destination"));
  }, nb::arg(), nb::arg());
  define(module, "matrix_transpose", matrix_transpose);
  define(module, "flip", +[](const Tensor& x, Any axes) {
    return xp::flip(x, as_any_axes(axes));
  }, nb::kw_only(), "axis"_a = nb::none());
  module.def("unstack", [](Any x, Any axis) {
    return tuple_of(xp::unstack(as_tensor(x, "x"), as_integer(axis, "axis")));
  }, nb::arg(), nb::kw_only(), "axis"_a = 0);
  module.def("broadcast_arrays", [](const nb::args& tensors) {
    return tuple_of(xp::broadcast_arrays(as_tensors(tensors, "arrays")));
  });
  module.def("broadcast_shapes", broadcast_shapes);
  module.def("meshgrid", meshgrid, "arrays"_a, "indexing"_a = "xy");
  // clang-format on
}

void bind_copies(nb::module_& module) {
  // clang-format off
  module.def("concat", [](Any parts, Any axis) {
    return to_python(xp::concat(as_tensors(parts, "arrays"), as_optional_integer(axis, "axis")));
  }, nb::arg(), nb::kw_only(), "axis"_a.none() = 0);
  module.def("stack", [](Any parts, Any axis) {
    return to_python(xp::stack(as_tensors(parts, "arrays"), as_integer(axis, "axis")));
  }, nb::arg(), nb::kw_only(), "axis"_a = 0);
  define(module, "repeat", +[](const Tensor& x, Any repeats, Any axis) {
    return xp::repeat(x, as_term(repeats, "repeats"), as_optional_integer(axis, "axis"));
  }, nb::arg(), nb::kw_only(), "axis"_a = nb::none());
  define(module, "roll", +[](const Tensor& x, Any shifts, Any axes) {
    return xp::roll(x, as_shape(shifts, "shift"), as_any_axes(axes));
  }, "shift"_a, nb::kw_only(), "axis"_a = nb::none());
  define(module, "tile", +[](const Tensor& x, Any repetitions) {
    return xp::tile(x, as_shape(repetitions, "repetitions"));
  }, nb::arg());
  define(module, "tril", +[](const Tensor& x, Any diagonal) {
    return xp::tril(x, as_integer(diagonal, "k"));
  }, nb::kw_only(), "k"_a = 0);
  define(module, "triu", +[](const Tensor& x, Any diagonal) {
    return xp::triu(x, as_integer(diagonal, "k"));
  }, nb::kw_only(), "k"_a = 0);
  define(module, "take", +[](const Tensor& x, Any indices, Any axis) {
    return xp::take(x, as_tensor(indices, "indices"), as_optional_integer(axis, "axis"));
  }, nb::arg(), nb::kw_only(), "axis"_a = nb::none());
  define(module, "take_along_axis", +[](const Tensor& x, Any indices, Any axis) {
    return xp::take_along_axis(x, as_tensor(indices, "indices"), as_integer(axis, "axis"));
  }, nb::arg(), nb::kw_only(), "axis"_a = -1);
  // clang-format on
}

void bind_products(nb::module_& module) {
  // clang-format off
  module.def("matmul", [](Any a, Any b) {
    return to_python(xp::matmul(as_tensor(a, "x1"), as_tensor(b, "x2")));
  });
  define(module, "tensordot", tensordot, nb::arg(), nb::kw_only(), "axes"_a = 2);
  define(module, "vecdot", +[](const Tensor& a, Any b, Any axis) {
    return xp::vecdot(a, as_tensor(b, "x2"), as_integer(axis, "axis"));
  }, nb::arg(), nb::kw_only(), "axis"_a = -1);
  module.def("einsum", [](Any equation, const nb::args& operands) {
    return to_python(xp::einsum(as_string(equation, "equation"), as_tensors(operands, "operands")));
  });
  // clang-format on
}

}  // namespace

void bind_manipulation(nb::module_& module) {
  bind_views(module);
  bind_copies(module);
  bind_products(module);
}

}  // namespace tercel::python
