#pragma once

#include <span>
#include <string>
#include <vector>

#include "backends/cuda/api/nvrtc.h"

namespace tercel::cuda {

/// NVRTC, for one architecture. It needs no driver. Thread-safe.
class Compiler {
 public:
  /// 90 stands for sm_90. It takes the first of the major versions of CUDA that is installed and
  /// can compile for that, or else throws `no_device`.
  Compiler(int architecture, std::span<const int> majors);

  /// Its version and its options.
  std::string identity() const;

  /// A cubin or, for a device that is newer than the compiler, PTX that the driver finishes.
  std::string compile(const std::string& source) const;

 private:
  NvrtcApi nvrtc_;
  bool makes_cubins_;
  std::vector<std::string> options_;
};

}  // namespace tercel::cuda
