#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>

#include "tercel/model.h"

namespace tercel {

/// The contents of a safetensors file.
struct Safetensors {
  NamedTensors tensors;  ///< In the file's order.
  std::map<std::string, std::string> metadata = {};
};

/// Reads the whole file, so nothing that happens to it later changes the tensors. A damaged one is
/// refused as an `invalid_model`.
Safetensors load_safetensors(const std::filesystem::path& path, std::string_view device = "cpu");

/// Reads only the header.
std::map<std::string, std::string> safetensors_metadata(const std::filesystem::path& path);

/// Computes the tensors and writes them. `path` holds either its old contents or all the new ones,
/// whatever fails.
void save_safetensors(const std::filesystem::path& path, const Safetensors& contents);

}  // namespace tercel
