#pragma once

// Both kinds of archive are evaluated at load, on objects. What is known then, such as modules,
// settings and most lists, is gone afterwards, and the rest has become steps.

#include <functional>
#include <unordered_map>

#include "formats/missing_operators.h"
#include "formats/pytorch/evaluation/listing.h"
#include "formats/pytorch/evaluation/steps.h"
#include "formats/pytorch/evaluation/type_hints.h"

namespace tercel::pytorch {

/// The model raises an exception wherever it gets here.
struct Raised {
  std::string message;
};

struct Machine {
  Machine(const LoadOptions& load_options, int64_t file_size);

  /// Adds a step to the open block, and gives its results.
  std::vector<Slot> emit(const Operator& implementation, std::vector<Slot> operands, size_t results,
                         std::vector<Block> blocks = {});
  std::vector<Slot> emit(Task task, size_t results = 1);

  /// None, a number or a string, as the constant that a slot would hold.
  Tensor literal(const Object& object);
  Cell* tensor(Slot slot) { return heap.cell(Symbol{slot, Type::tensor}); }

  const LoadOptions& options;
  Heap heap;
  Listing listing;
  MissingOperators missing;
  /// What the next steps are called.
  std::string place;
  TypeHints input_types;
  /// For the least of some numbers, the least of those that are known.
  std::unordered_map<Slot, int64_t> upper_bounds;

 private:
  std::unordered_map<int64_t, Tensor> integers_;
};

}  // namespace tercel::pytorch
