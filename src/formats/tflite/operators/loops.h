#pragma once

#include <optional>

#include "program/program.h"

namespace tercel::tflite {

/// A WHILE step while it is traced.
struct Loop {
  const Call& call;
  const Region& condition;
  const Region& body;

  /// Whether another round runs on these values. Nothing if only a run can tell.
  std::optional<bool> goes_on(const LazyValues& values) const;
};

/// The loop's results from one fused layer, if it is an LSTM or a GRU of at most that many steps.
std::optional<LazyValues> as_recurrent_layer(const Loop& loop, const LazyValues& initial,
                                             int64_t most_steps);

}  // namespace tercel::tflite
