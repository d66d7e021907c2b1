#pragma once

// Names and quantities, as the terminal shows them.

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "core/text.h"  // IWYU pragma: export
#include "tercel/value.h"

namespace tercel::cli {

/// The items, with commas between them.
std::string listed(std::span<const std::string> items);

/// Such as "1 kernel" or "2 kernels".
std::string counted(int64_t count, std::string_view noun);

/// Such as "float32 [2, 3]" or "a sequence of 2 tensors".
std::string type_text(const Value& value);

/// Such as "1.82 GFLOP" for the unit "FLOP".
std::string quantity_text(int64_t amount, std::string_view unit);

/// Such as "12.3 ms".
std::string time_text(double seconds);

/// Such as "12.5%" for 0.125.
std::string percent_text(double fraction);

}  // namespace tercel::cli
