#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "backends/places.h"
#include "program/tracer.h"
#include "runtime/guards.h"
#include "tensor/evaluator.h"

namespace tercel {

/// Steps in a row as one plan. It holds for the types and shapes of the values that enter it, the
/// constants among them, and what it read.
class Segment {
 public:
  Segment(const Tracer::Piece& piece, Evaluator& evaluator);

  /// The first step after it. If that is where it begins, the step there has to run by itself.
  size_t end() const { return end_; }

  /// None if it holds for the values in `slots`, and then `inputs` has the arrays that enter it.
  /// Otherwise it stands for the difference.
  std::optional<Fingerprint> departure(std::span<const LazyValue> slots,
                                       std::vector<Array>& inputs) const;

  /// Null if nothing is left to compute.
  const std::shared_ptr<const Plan>& plan() const { return plan_; }
  /// Appends room for the plan's outputs to its inputs.
  void add_outputs(std::vector<Array>& arrays, gpu::Device* home) const;
  /// Leaves in `slots` what the steps would have, given the plan's inputs and outputs.
  void finish(std::span<const Array> arrays, std::span<LazyValue> slots) const;

  int64_t footprint() const;
  int64_t packed_bytes() const { return plan_ ? plan_->packed_bytes() : 0; }

 private:
  size_t end_;
  std::vector<Slot> entries_;
  Fingerprint forms_;
  Guards guards_;
  std::shared_ptr<const Plan> plan_;
  std::vector<Tensor> outputs_;  // as placeholders
  /// Their tensors are constants or placeholders.
  std::vector<Tracer::Entry> exits_;
  /// For each of those placeholders, which of the plan's inputs and outputs has its elements.
  std::vector<size_t> sources_;
  std::vector<Slot> released_;
};

}  // namespace tercel
