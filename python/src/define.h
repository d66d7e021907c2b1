#pragma once

#include "tensor.h"

namespace tercel::python {

/// An argument that the function checks itself.
using Any = nb::handle;

inline nb::tuple tuple_of(const std::vector<Tensor>& tensors) {
  return nb::tuple(to_python(tensors));
}

/// Binds `function(x, ...)`, which gives a tensor, with `x` as a first argument without a name.
template <class... Others, class... Arguments>
void define(nb::module_& module, const char* name, Tensor (*function)(const Tensor&, Others...),
            const Arguments&... arguments) {
  module.def(
      name,
      [function](Any x, Others... others) {
        return to_python(function(as_tensor(x, "x"), others...));
      },
      nb::arg(), arguments...);
}

}  // namespace tercel::python
