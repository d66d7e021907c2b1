#pragma once

// A SavedModel may leave out attributes that have their default values, so operators know those.

#include "formats/arguments.h"
#include "formats/tensorflow/graph.h"
#include "formats/tensorflow/tensors.h"
#include "tercel/functions.h"

namespace tercel::tensorflow {

inline DType type_attribute(const Call& call, std::string_view name) {
  return dtype_from_code(call.attribute<int64_t>(name));
}

inline DType type_attribute(const Call& call, std::string_view name, DType fallback) {
  return call.find_attribute<int64_t>(name) != nullptr ? type_attribute(call, name) : fallback;
}

/// How many outputs the step has.
inline int64_t count_attribute(const Call& call, std::string_view name) {
  const int64_t count = call.attribute<int64_t>(name);
  require(count >= 0 && count <= most_outputs, "it cannot have {} outputs", count);
  return count;
}

/// The operand with one element, without axes.
inline Tensor scalar_input(const Call& call, int input) { return reshape(call.input(input), {}); }

/// The two columns of an operand that has a row for each axis.
struct Margins {
  Margins(const Call& call, int input) {
    const Shape& shape = call.input(input).shape();
    require(shape.size() == 2 && shape[1] == 2, "margins come in pairs, not in the shape {}",
            shape);
    for (size_t i = 0; const int64_t amount : call.integers(input)) {
      require(amount >= 0, "a margin cannot be {}", amount);
      (i++ % 2 == 0 ? before : after).push_back(amount);
    }
  }

  Shape before;
  Shape after;
};

/// Whether "data_format" has the channels before the spatial axes.
inline bool has_channels_first(const Call& call) {
  return choice<bool>(call, "data_format",
                      {{"NHWC", false},
                       {"NDHWC", false},
                       {"CHANNELS_LAST", false},
                       {"NCHW", true},
                       {"NCDHW", true},
                       {"CHANNELS_FIRST", true}});
}

}  // namespace tercel::tensorflow
