#pragma once

#include <memory>
#include <string>
#include <utility>

#include "graph/custom.h"

namespace tercel::ops {

using Kernel = std::shared_ptr<const CustomKernel>;

/// A kernel that equals no other. Plans share its results only if it is made once.
inline Kernel unique_kernel(std::string name, CustomKernel::Compute compute) {
  return std::make_shared<const CustomKernel>(
      CustomKernel{std::move(name), Fingerprint::unique(), std::move(compute)});
}

/// As `unique_kernel`, for one that takes the rows of its first operand one by one.
inline Kernel row_kernel(std::string name, CustomKernel::Compute compute) {
  return std::make_shared<const CustomKernel>(CustomKernel{.name = std::move(name),
                                                           .identity = Fingerprint::unique(),
                                                           .compute = std::move(compute),
                                                           .keeps_rows_apart = true});
}

}  // namespace tercel::ops
