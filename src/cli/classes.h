#pragma once

// A classifier's output, as a ranking.

#include <span>
#include <string>

#include "tercel/array.h"

namespace tercel::cli {

/// Whether `output` is rows of one score a class. Trailing axes of extent 1 do not count.
bool holds_scores(const Array& output, int64_t classes);

/// Prints the `top` classes of each row. Scores are shown as probabilities if they are that
/// already, or if `softmax` asks to make them so.
void print_top_classes(const Array& output, std::span<const std::string> labels, int top,
                       bool softmax);

}  // namespace tercel::cli
