#pragma once

// Nested lists, tuples and dicts of tensors.

#include <span>
#include <vector>

#include "tensor.h"

namespace tercel::python {

struct Tree {
  enum class NumpyArrays : uint8_t { become_tensors, are_other_leaves };

  explicit Tree(nb::handle value, NumpyArrays arrays = NumpyArrays::become_tensors);

  /// Throws if a leaf is neither a tensor nor None.
  void expect_only_tensors(std::string_view what) const;

  std::vector<Tensor> tensors;
  /// All but the tensors. Two are equal only if the same containers hold the same other leaves.
  nb::list outline;
  nb::object first_other_leaf;

 private:
  void add(nb::handle value, int depth);

  NumpyArrays arrays_;
};

/// The tree of that outline around other tensors.
nb::object rebuild(nb::handle outline, std::span<const Tensor> tensors);

}  // namespace tercel::python
