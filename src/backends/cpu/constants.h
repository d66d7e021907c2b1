#pragma once

#include <functional>
#include <span>
#include <vector>

#include "core/fingerprint.h"
#include "core/memory.h"

namespace tercel::cpu {

/// Bytes that are made from weights: a loaded, folded or packed form of them.
struct ConstantRecipe {
  Fingerprint identity;
  int64_t bytes = 0;
  /// Writes them, on as many threads as it is given.
  std::function<void(std::byte* destination, int threads)> make;
  /// Whether a kernel spends its time waiting for these bytes to come from memory.
  bool is_streamed = false;
  /// In place of `make`, for a few bytes about another constant that the plan reads.
  std::function<void(const std::byte* source, std::byte* destination)> summarize;
  Fingerprint source;
};

struct MadeConstants {
  std::vector<Memory> memories;  ///< One for each recipe.
  int64_t new_bytes = 0;
};

/// Finds each constant in a plan that is still alive, or else makes it. The new ones lie in the
/// order given, so that a run streams through them.
MadeConstants make_constants(std::span<const ConstantRecipe> recipes, int threads);

}  // namespace tercel::cpu
