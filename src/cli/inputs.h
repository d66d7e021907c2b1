#pragma once

// A full set of inputs, for the commands that need no files to work on.

#include <optional>
#include <string>
#include <vector>

#include "cli/picture_input.h"
#include "cli/table.h"
#include "runtime/made_up_inputs.h"
#include "tercel/error.h"

namespace tercel::cli {

struct InputFlags {
  std::vector<std::string> files;
  PictureFlags picture;
  std::vector<std::string> shapes;
  std::optional<int64_t> batch;
};

struct Inputs : ChosenInputs {
  /// As `values`, for a look at the plans. Throws unless all are tensors.
  NamedArrays arrays() const;

  /// Adds the inputs and the assumptions to a table of two columns.
  void describe_in(Table& table) const;

  /// The message of an error from running on these inputs, with what was guessed about them.
  std::string explain(const Error& error) const;
};

/// Takes each input from a file if there is one, and otherwise settles its shape.
Inputs choose_inputs(const Model& model, const InputFlags& flags);

}  // namespace tercel::cli
