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

  /// `out` is None, or maps some of the outputs' names to arrays to write into.
  nb::dict run(nb::handle inputs, nb::handle out) const;

  NamedArrays named(nb::handle inputs, Loans& loans) const;

 private:
  std::vector<Array> positional(nb::handle inputs, Loans& loans) const;
  void lend_buffers(const nb::dict& buffers, Loans& loans, std::vector<Array>& outputs) const;

  Session session_;
  std::vector<nb::str> input_names_;
  std::vector<nb::str> output_names_;
};

}  // namespace tercel::python
