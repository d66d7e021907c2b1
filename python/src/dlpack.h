#pragma once

// DLPack cannot keep the other side from writing, and PyTorch ignores the flag that asks it not to.
// So elements are shared only with `copy=False`, by which the caller promises not to change them.

#include "tensor.h"

namespace tercel::python {

/// DLPack's name for the host's memory.
nb::tuple dlpack_host();

nb::object to_dlpack(const Tensor& x, nb::handle stream, nb::handle max_version, nb::handle device,
                     nb::handle copy);
Tensor from_dlpack(nb::handle source, nb::handle device, nb::handle copy);

}  // namespace tercel::python
