#pragma once

#include "tercel/binding.h"
#include "wasi_nn/guest_memory.h"

namespace tercel::wasi_nn {

/// Throws `unsupported` unless a guest can give each input, and each output is a tensor.
void expect_plain_signature(const Model& model);

/// Copies the tensor whose record is at `pointer` into an input.
void copy_input(Binding& context, uint32_t index, const GuestMemory& memory, uint32_t pointer);

}  // namespace tercel::wasi_nn
