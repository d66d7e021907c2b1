#pragma once

#include <optional>
#include <unordered_map>

#include "formats/pytorch/evaluation/objects.h"

namespace tercel::pytorch {

struct Match;

/// Tells the element types of a script's inputs from their uses: an index is an int64, and a mask
/// is a bool.
class TypeHints {
 public:
  void note(std::string_view name, const Match& call, const Object& result);
  std::optional<DType> of(const Cell* input) const;

 private:
  void add(const Object& tensor, DType dtype);

  std::unordered_map<const Cell*, DType> types_;
  /// From a result to the operand that it has its type from.
  std::unordered_map<const Cell*, const Cell*> origins_;
};

}  // namespace tercel::pytorch
