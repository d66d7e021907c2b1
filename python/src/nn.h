#pragma once

// What the bindings of tercel.nn and tercel.optim share.

#include "define.h"
#include "tercel/nn.h"

namespace tercel::python {

/// Makes the modules `tercel._nn` and `tercel._optim`, out of the parts below.
void bind_nn();
void bind_nn_functions(nb::module_& module);
void bind_module(nb::module_& module);
void bind_layers(nb::module_& module);
void bind_optimizers(nb::module_& module);

/// `rank` entries, from as many or from one int.
Shape as_sizes(Any value, int rank, std::string_view what);
/// `padding` may be "same" or "valid".
nn::ConvOptions as_conv_options(Any stride, Any padding, Any dilation, Any groups);
std::optional<double> as_optional_double(Any value, std::string_view what);

}  // namespace tercel::python
