#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "tercel/model.h"

namespace tercel::serve {

/// An input or output, as clients see it.
struct TensorInfo {
  std::string name;
  DType dtype = DType::f32;
  /// With -1 for an open axis. Just that, if the model does not give the number of axes.
  std::vector<int64_t> shape;
  bool has_rank = true;
  /// Such as "[batch, 3]".
  std::string shape_label;
  /// Whether a request may leave this input out.
  bool optional = false;
  /// False for an output whose type only a run will tell.
  bool has_dtype = true;

  /// The protocol's name for its type, or "UNKNOWN".
  std::string_view datatype() const;
};

struct Signature {
  /// In the order that `Session::run` takes by position.
  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;

  /// The inputs by position. Throws unless they are what the model takes.
  std::vector<Array> arrange(NamedArrays given) const;
  /// The positions of those outputs, or of all if there are no names.
  std::vector<size_t> output_positions(std::span<const std::string> names) const;
};

/// Throws if the protocol cannot carry the model's inputs and outputs.
Signature signature_of(const Model& model);

/// Shapes that the model's inputs may well have: `rows` on each open first axis, and a guess on the
/// other open ones.
std::vector<Shape> likely_shapes(const Model& model, int64_t rows);

}  // namespace tercel::serve
