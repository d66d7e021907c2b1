#pragma once

// NumPy's file of one array, in versions 1 to 3.

#include <filesystem>
#include <functional>
#include <span>
#include <string>

#include "tercel/array.h"

namespace tercel::cli {

/// Fills its argument with the next bytes of a stream, or throws.
using ReadBytes = std::function<void(std::span<std::byte>)>;

/// Reads a stream of `size` bytes, which errors call `name`. It allocates no more than that.
Array read_npy(std::string_view name, int64_t size, const ReadBytes& read);
Array read_npy(const std::filesystem::path& path);

/// The contents of a .npy file. A type that NumPy lacks is widened to one that it has.
std::string to_npy(Array array);

}  // namespace tercel::cli
