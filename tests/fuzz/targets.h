#pragma once

#include <span>
#include <string_view>

#include "tercel/model.h"

namespace tercel::fuzz {

struct Target {
  std::string_view name;
  /// Throws if the input is refused. An exception that no caller expects is a finding.
  void (*run)(std::string_view input);
  /// Whose operators a mutation may swap.
  Encoding encoding = Encoding::autodetect;
};

std::span<const Target> targets();

}  // namespace tercel::fuzz
