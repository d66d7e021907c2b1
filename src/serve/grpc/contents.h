#pragma once

#include "formats/message.h"
#include "serve/tensors.h"

namespace tercel::serve::rpc {

/// An array from an InferTensorContents message, which has a list for each family of types.
Array array_from_contents(const InputHeader& input, Message contents);

}  // namespace tercel::serve::rpc
