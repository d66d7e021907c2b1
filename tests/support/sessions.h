#pragma once

// Short ways to run a model and read its result.

#include <vector>

#include "tercel/model.h"

namespace tercel {

using Doubles = std::vector<double>;

inline Array float_list(const std::vector<float>& values) {
  return Array::of({std::ssize(values)}, values);
}

inline Array integer_list(const std::vector<int64_t>& values) {
  return Array::of({std::ssize(values)}, values);
}

inline Doubles first_output(const Session& session, const NamedArrays& inputs = {}) {
  return session.run(inputs).at(0).second.to_doubles();
}

inline Doubles first_output(const Model& model, const NamedArrays& inputs = {}) {
  return first_output(model.prepare(), inputs);
}

}  // namespace tercel
