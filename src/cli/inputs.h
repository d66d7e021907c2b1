#pragma once

// A full set of inputs, for the commands that need no files to work on.

#include <optional>
#include <string>
#include <vector>

#include "cli/picture_input.h"
#include "cli/table.h"
#include "tercel/error.h"
#include "tercel/model.h"

namespace tercel::cli {

struct InputFlags {
  std::vector<std::string> files;
  PictureFlags picture;
  std::vector<std::string> shapes;
  std::optional<int64_t> batch;
};

struct Input {
  std::string name;
  DType dtype = DType::f32;
  Shape shape;
  Array given;  ///< Holds no value if the elements are to be made up.
};

/// An open axis that no file or flag settled.
struct Assumption {
  std::string axis;  ///< Its name, or else the input's name and its position, as in "x[2]".
  int64_t extent = 0;
};

struct Inputs {
  std::vector<Input> list;
  std::vector<Assumption> assumed;

  /// The given arrays and made-up ones, which are the same every time.
  NamedArrays arrays() const;

  /// Adds the inputs and the assumptions to a table of two columns.
  void describe_in(Table& table) const;

  /// The message of an error from running on these inputs, with what was guessed about them.
  std::string explain(const Error& error) const;
};

/// Takes each input from a file if there is one, and otherwise settles its shape.
Inputs choose_inputs(const Model& model, const InputFlags& flags);

}  // namespace tercel::cli
