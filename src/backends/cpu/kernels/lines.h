#pragma once

// Work along some axes of a dense tensor.

#include <algorithm>
#include <optional>

#include "backends/cpu/split.h"
#include "core/shapes.h"

namespace tercel::cpu {

/// The tensor, as it lies in memory, is [outer, length, inner], and its lines run along the middle.
struct Lines {
  int64_t outer = 1;
  int64_t length = 1;
  int64_t inner = 1;
};

/// None unless the axes `along` are neighbours in `order`.
inline std::optional<Lines> lines_in(const Axes& order, const Shape& shape, const Axes& along) {
  Lines lines;
  for (const int axis : order) {
    if (std::ranges::count(along, axis) == 0) {
      (lines.length == 1 ? lines.outer : lines.inner) *= shape[axis];
    } else if (lines.inner == 1) {
      lines.length *= shape[axis];
    } else {
      return std::nullopt;
    }
  }
  return lines;
}

/// Some lines that lie side by side.
struct Strip {
  int64_t block;   ///< The position along the outer axis.
  int64_t column;  ///< The first along the inner one.
  int64_t width;
};

/// A loop over all lines, in strips of up to `width`.
class StripLoop {
 public:
  StripLoop(const Lines& lines, int64_t width, int threads, int64_t elements_a_cycle)
      : inner_(lines.inner),
        width_(std::min(width, lines.inner)),
        strips_(ceil_div(lines.inner, width_)),
        split_(threads, lines.outer * strips_, 10 + lines.length * width_ / elements_a_cycle) {}

  template <class Body>
  void run(const Body& body) const {
    split_.run([&](Range part, int) {
      Strip strip{part.first / strips_, part.first % strips_ * width_, 0};
      for (int64_t left = part.size(); left > 0; --left) {
        strip.width = std::min(width_, inner_ - strip.column);
        body(strip);
        strip.column += width_;
        if (strip.column >= inner_) strip = {strip.block + 1, 0, 0};
      }
    });
  }

 private:
  int64_t inner_;
  int64_t width_;
  int64_t strips_;
  Split split_;
};

}  // namespace tercel::cpu
