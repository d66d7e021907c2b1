#pragma once

// Short ways to make tensors and read them.

#include "support/refusals.h"
#include "support/sessions.h"
#include "tercel/compile.h"
#include "tercel/creation.h"
#include "tercel/evaluate.h"
#include "tercel/functions.h"
#include "tercel/grad.h"
#include "tercel/modes.h"

namespace tercel {

inline Tensor floats(const std::vector<float>& values) { return tensor(float_list(values)); }

inline Doubles read(const Tensor& x) { return elements_of(x).to_doubles(); }

/// All 32 combinations.
inline std::vector<Modes> all_modes() {
  std::vector<Modes> all;
  for (int bits = 0; bits < 32; ++bits) {
    const auto has = [&](int bit) { return (bits >> bit & 1) == 1; };
    all.push_back({has(0), has(1), has(2), has(3), has(4)});
  }
  return all;
}

}  // namespace tercel
