#pragma once

// A full set of inputs, for looking at a model without data of one's own.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tercel/model.h"

namespace tercel {

struct ChosenInput {
  ValueInfo info;
  Shape shape;                 ///< Of the tensor, or of the first in a sequence.
  std::optional<Value> given;  ///< None if it is to be made up.
};

/// An open axis that nothing settled.
struct Assumption {
  std::string axis;  ///< Its name, or else the input's name and its position, as in "x[2]".
  int64_t extent = 0;
};

struct ChosenInputs {
  std::vector<ChosenInput> list;
  std::vector<Assumption> assumed;

  /// The given values and made-up ones, which are the same every time.
  NamedValues values() const;
};

/// Settles the shape of each input that is not `given`: as in `shapes`, or else from its
/// declaration, with `batch` for an open first axis. Open axes of one name share an extent.
ChosenInputs choose_inputs(const Model& model, const NamedValues& given,
                           const std::map<std::string, Shape>& shapes,
                           std::optional<int64_t> batch);

}  // namespace tercel
