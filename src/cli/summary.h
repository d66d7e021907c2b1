#pragma once

#include "tercel/value.h"

namespace tercel::cli {

/// Prints the first elements of a value, indented, and statistics of a long array of numbers.
void print_summary(const Value& value);

}  // namespace tercel::cli
