#pragma once

#include <string>
#include <vector>

#include "tercel/wasi_nn.h"

namespace tercel::cli {

struct WasmFlags {
  std::string guest;
  std::vector<std::string> arguments;
  std::vector<std::string> folders;    ///< DIR, or HOST::GUEST.
  std::vector<std::string> variables;  ///< NAME=VALUE.
  std::vector<std::string> models;     ///< NAME=PATH.
  wasi_nn::Options host;
};

/// Runs a wasm32-wasi program, and gives its exit status.
int run_wasm(const WasmFlags& flags);

}  // namespace tercel::cli
