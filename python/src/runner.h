#pragma once

#include <vector>

#include "arrays.h"
#include "tercel/session.h"
#include "values.h"

namespace tercel::python {

/// A session that takes and gives dicts of NumPy arrays. It keeps the model's names as interned
/// Python strings, so an ordinary run makes, hashes and compares none.
class Runner {
 public:
  explicit Runner(Session session);

  const Session& session() const { return session_; }

  /// `out` is None, or maps some of the outputs' names to arrays to write into. `only` is None, or
  /// names the outputs to give.
  nb::dict run(nb::handle inputs, nb::handle out, nb::handle only) const;

  NamedValues named_values(nb::handle inputs, Loans& loans) const;
  /// Refuses any input that is not a tensor.
  NamedArrays named_arrays(nb::handle inputs, Loans& loans) const;

 private:
  /// Which outputs to give. Empty for all.
  using Selection = std::vector<bool>;

  nb::dict run_tensors(nb::handle inputs, nb::handle out, const Selection& wanted) const;
  nb::dict run_values(nb::handle inputs, const Selection& wanted) const;
  std::vector<Array> positional(nb::handle inputs, Loans& loans) const;
  size_t output_position(nb::handle name, std::string_view mention) const;

  Session session_;
  std::vector<nb::str> input_names_;  ///< The required ones, and then the optional ones.
  std::vector<nb::str> output_names_;
  nb::dict output_positions_;
  bool declares_containers_ = false;  ///< Sequences, maps or optional values.
  bool may_give_containers_ = false;  ///< An output that is declared by name alone could be one.
};

}  // namespace tercel::python
