#pragma once

#include <filesystem>
#include <span>

#include "program/program.h"

namespace tercel {

/// Finds the format of a model file, or of the one model in a folder, and imports it.
Program read_program(const std::filesystem::path& path, const LoadOptions& options);
Program read_program(std::span<const std::byte> bytes, const LoadOptions& options);

}  // namespace tercel
