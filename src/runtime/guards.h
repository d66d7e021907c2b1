#pragma once

#include <optional>
#include <span>
#include <vector>

#include "graph/graph.h"
#include "program/tracer.h"

namespace tercel {

/// Tells whether what steered a trace comes out the same for other inputs of the same shapes. It
/// compares the values that were read, not the inputs, so `If(n > 0)` takes two plans for all `n`.
class Guards {
 public:
  Guards() = default;
  /// `inputs` has, by position, the tensors that the readings were computed from.
  Guards(std::span<const Reading> readings, std::span<const Tensor> inputs);

  /// None if all hold. Otherwise it stands for the first that does not, and for its new value.
  /// Allocates nothing while the inputs that they depend on are unchanged.
  std::optional<Fingerprint> departure(std::span<const Array> inputs) const;

 private:
  struct Source {
    size_t position;
    Array value;
  };
  struct Guard {
    Graph expression;
    std::vector<Source> sources;  // of its inputs
    Array value;
  };

  std::vector<Guard> guards_;
};

}  // namespace tercel
