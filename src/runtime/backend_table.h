#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tercel/model.h"

namespace tercel {

inline constexpr std::string_view native_backend = "native";
inline constexpr std::string_view reference_backend = "reference";

inline bool is_built_in(std::string_view backend) {
  return backend == native_backend || backend == reference_backend;
}

/// For a device that has no entry: "native", and then the plug-ins. It starts none.
std::vector<std::string> default_candidates();

/// Refuses what can only be a slip, such as an empty name.
void check_table(const BackendTable& table);

/// Each once.
std::vector<std::string> plugins_in(const BackendTable& table);

/// Such as "cuda" for "cuda:0".
inline std::string_view driver_of(std::string_view device) {
  return device.substr(0, device.find(':'));
}

/// What Tercel's own names for devices imply, such as "gpu" for "cuda:0" and "npu" for "npu:1".
std::string_view kind_of_device(std::string_view device);

/// The most exact entry for a device, or null if there is none.
const std::vector<std::string>* valid_on(const BackendTable& table, std::string_view device,
                                         std::string_view kind);

}  // namespace tercel
