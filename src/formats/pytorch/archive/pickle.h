#pragma once

#include <functional>
#include <string_view>

#include "formats/pytorch/archive/storages.h"

namespace tercel::pytorch {

/// Reads a pickle as data, and calls nothing that it names. The few functions that PyTorch's own
/// pickles use to spell tensors and containers are understood, and any other gives an `Unusable`.
/// An object is an instance with its attributes, or with just "__state__". `load` gets each tensor,
/// with the key of its storage as the entry.
Object unpickle(Heap& heap, std::string_view bytes,
                const std::function<Object(StoredTensor)>& load);

}  // namespace tercel::pytorch
