#pragma once

// NumPy's archive of named arrays: a zip file of .npy files.

#include <filesystem>

#include "tercel/session.h"

namespace tercel::cli {

NamedArrays read_npz(const std::filesystem::path& path);

/// Replaces the file in one step, so that a failure leaves the old one as it was.
void write_npz(const std::filesystem::path& path, const NamedArrays& arrays);

}  // namespace tercel::cli
